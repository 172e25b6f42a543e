"""--version and --help."""

import re

from tests.harness import picket


def test_the_version_is_the_one_that_info_gives(node):
    with node.connect() as client:
        version = re.search(r"picket_version:(\S+)", client("INFO", "server"))[1]
    assert picket("--version").stdout == f"picket {version}\n"


def test_every_subcommand_has_examples_with_flags_that_exist():
    listing = picket("--help").stdout.partition("Subcommands:")[2]
    commands = re.findall(r"^  (\w+) ", listing, re.MULTILINE)
    assert {"node", "up", "status", "import"} <= set(commands)
    for command in commands:
        text = picket(command, "--help").stdout
        examples = re.findall(rf"^  picket {command}\b.*", text, re.MULTILINE)
        assert examples, command
        for flag in re.findall(r"--[\w-]+", " ".join(examples)):
            assert re.search(rf"^  {flag}\b", text, re.MULTILINE), f"{command} has no {flag}"
