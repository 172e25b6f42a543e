"""Writes the messages in proto/ from the structs in common/topology, which alone declare them.

Run `python -m tests.control_schema` after changing one. A field keeps the number that
control_messages.txt has for its name, and a new one gets the next. The codec pairs members with
fields by their order, so a test fails while the files are out of date.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from tests.harness import ROOT

LISTING = ROOT / "tests/integration/compatibility/control_messages.txt"
PACKAGE = "picket.wire"
ROOTS = ("Envelope", "SentinelState")
# What the codec makes of the types that are not messages of the same name.
WIRE_TYPES = {
    "std::string": "bytes",
    "bool": "bool",
    "uint16_t": "uint32",
    "uint32_t": "uint32",
    "uint64_t": "uint64",
    "Duration": "uint64",
    "FeatureLevel": "uint32",
    "TopologyPtr": "Topology",
    "Message": "Envelope",
}
KIND_NAMES = {"PeerMessage": "peer"}
BLOCKS = re.MULTILINE | re.DOTALL


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    repeated: bool = False


def snake_case(name: str) -> str:
    return re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()


def parse_member(declaration: str) -> Field:
    found = re.fullmatch(
        r"(?:std::(vector|optional)<)?([\w:]+)>? (\w+)(?: = .*|\{\})?", declaration
    )
    if not found:
        raise ValueError(f"a control message cannot have the member {declaration!r}")
    wrapper, kind, name = found.groups()
    unit = "_ns" if kind == "Duration" else ""
    return Field(name + unit, WIRE_TYPES.get(kind, kind), wrapper == "vector")


class Declarations:
    """The structs, variants and enums of some C++ text."""

    def __init__(self, text: str) -> None:
        text = re.sub(r"//.*", "", text)
        self.structs = dict(re.findall(r"^struct (\w+) \{(|\n.*?\n)\};", text, BLOCKS))
        self.variants = {
            WIRE_TYPES.get(name, name): re.findall(r"\w+", kinds)
            for name, kinds in re.findall(r"^using (\w+) =\s+std::variant<(.*?)>;", text, BLOCKS)
        }
        self.enums = {
            name: re.findall(r"\w+", values)
            for name, values in re.findall(r"^enum class (\w+) : \w+ \{(.*?)\};", text, BLOCKS)
        }

    def has_message(self, name: str) -> bool:
        return name in self.structs or name in self.variants

    def fields(self, name: str) -> list[Field]:
        if name in self.variants:
            return [Field(KIND_NAMES.get(it, snake_case(it)), it) for it in self.variants[name]]
        without_functions = re.sub(r".*\(.*", "", self.structs[name])
        members = (" ".join(member.split()) for member in without_functions.split(";"))
        return [parse_member(member) for member in members if member]


def listed_numbers(scope: str) -> dict[str, int]:
    lines = (line.split() for line in LISTING.read_text().splitlines())
    return {words[2]: int(words[1]) for words in lines if words[0] == f"{PACKAGE}.{scope}"}


def render(name: str, source: Declarations) -> str:
    fields = source.fields(name)
    numbers = listed_numbers(name)
    lines = []
    for field in fields:
        number = numbers.setdefault(field.name, max(numbers.values(), default=0) + 1)
        if values := source.enums.get(field.type):
            entries = (f"  {snake_case(value).upper()} = {n};" for n, value in enumerate(values))
            lines += [f"enum {field.type} {{", *entries, "}"]
        lines.append(f"{'repeated ' * field.repeated}{field.type} {field.name} = {number};")
    if name in source.variants:
        lines = ["oneof kind {", *(f"  {line}" for line in lines), "}"]
    present = {field.name for field in fields}
    lines += [f"reserved {number};" for gone, number in numbers.items() if gone not in present]
    body = "".join(f"  {line}\n" for line in lines)
    return f"message {name} {{\n{body}}}\n" if body else f"message {name} {{}}\n"


def declared() -> str:
    headers = [ROOT / "common/base/address.hpp", *sorted(ROOT.glob("common/topology/*.hpp"))]
    return "".join(header.read_text() for header in headers)


def schemas(declarations: str) -> dict[Path, str]:
    """Each message stays in its file, and a new one goes to the end of its first user's."""
    source = Declarations(declarations)
    files = {path: path.read_text() for path in sorted(ROOT.glob("proto/*.proto"))}
    written: set[str] = set()

    def write(name: str, users_file: Path) -> None:
        written.add(name)
        old = re.compile(rf"^message {name} \{{(|\n.*?\n)\}}\n", BLOCKS)
        path = next((path for path, text in files.items() if old.search(text)), users_file)
        text, count = old.subn(render(name, source), files[path])
        files[path] = text if count else f"{text}\n{render(name, source)}"
        for field in source.fields(name):
            if source.has_message(field.type) and field.type not in written:
                write(field.type, path)

    for name in ROOTS:
        write(name, ROOT / "proto/control.proto")
    return files


def listing(files: dict[Path, str]) -> str:
    """The list of all that was ever on the wire, with the fields of `files` added."""
    lines = set(LISTING.read_text().splitlines())
    for name, body in re.findall(r"^message (\w+) \{\n(.*?)^\}", "".join(files.values()), BLOCKS):
        scope = f"{PACKAGE}.{name}"
        enums = dict(re.findall(r"enum (\w+) \{(.*?)\}", body, BLOCKS))
        for enum, values in enums.items():
            pairs = re.findall(r"(\w+) = (\d+)", values)
            lines |= {f"{scope}.{enum} {number} {value}" for value, number in pairs}
        for repeated, kind, field, number in re.findall(r"(repeated )?(\w+) (\w+) = (\d+);", body):
            owner = "" if kind.islower() else f".{scope if kind in enums else PACKAGE}."
            choice = " in kind" if "oneof" in body else ""
            lines.add(f"{scope} {number} {field} {repeated}{owner}{kind}{choice}")
    ordered = sorted(lines, key=lambda line: (line.split()[0], int(line.split()[1])))
    return "".join(f"{line}\n" for line in ordered)


def main() -> None:
    files = schemas(declared())
    for path, text in (files | {LISTING: listing(files)}).items():
        if text != path.read_text():
            path.write_text(text)


if __name__ == "__main__":
    main()
