"""Writes the tables of docs/reference/commands.md from a node's own COMMAND replies.

Run `python -m tests.command_reference` after changing the command table.
"""

import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from tests.harness import ROOT, Connection, Lab

PAGE = ROOT / "docs/reference/commands.md"
MARKER = "<!-- What follows is generated: python -m tests.command_reference -->\n"
TITLES = {
    "string": "Strings",
    "bitmap": "Bitmaps",
    "generic": "Keys",
    "list": "Lists",
    "array": "Arrays",
    "hash": "Hashes",
    "set": "Sets",
    "sorted-set": "Sorted sets",
    "geo": "Places",
    "stream": "Streams",
    "hyperloglog": "HyperLogLog",
    "bf": "Bloom filters",
    "cf": "Cuckoo filters",
    "cms": "Count-min sketches",
    "topk": "Top-K lists",
    "tdigest": "t-digests",
    "json": "JSON",
    "pubsub": "Publish and subscribe",
    "transactions": "Transactions",
    "scripting": "Scripts and functions",
    "connection": "Connections",
    "server": "Server",
    "cluster": "Cluster",
}


def command_table(client: Connection) -> dict[str, list[Any]]:
    """Every command and subcommand by name, as COMMAND gives it."""
    return {row[0]: row for root in client("COMMAND") for row in [root, *root[9]]}


def rendered_page(client: Connection) -> str:
    """`client` must speak RESP3."""
    table = command_table(client)
    docs = client("COMMAND", "DOCS", *table)
    lines = defaultdict(list)
    for name, row in sorted(table.items()):
        if name.endswith("|help") or (row[9] and row[1] == -2):
            continue
        words = str(row[1]) if row[1] > 0 else f"{-row[1]}+"
        title = name.replace("|", " ").upper()
        lines[docs[name]["group"]].append(
            f"| `{title}` | {words} | {' '.join(row[6])} | {docs[name]['proxy_route']} |\n"
        )
    head = "| Command | Words | ACL categories | Proxy |\n|---|---|---|---|\n"
    tables = [
        f"\n### {title}\n\n{head}{''.join(lines.pop(group))}" for group, title in TITLES.items()
    ]
    assert not lines, f"no title for {list(lines)}"
    return PAGE.read_text().partition(MARKER)[0] + MARKER + "".join(tables)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        PAGE.write_text(rendered_page(lab.node().connect(protocol=3)))
