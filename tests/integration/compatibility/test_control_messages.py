"""The gRPC messages change only so that old and new processes still understand each other.

control_messages.txt lists every field, enum value and call that has been released. The script
tests/control_schema.py adds lines to it; never change one. A field may go once its number is
reserved.
"""

import shutil
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from tests import control_schema
from tests.harness import ROOT, run

RELEASED = Path(__file__).with_name("control_messages.txt").read_text().splitlines()


def describe(root: Path, scratch: Path) -> tuple[set[str], set[tuple[str, int]]]:
    """The lines for the schemas below `root`, and each reserved number with its owner."""
    schemas = sorted((root / "proto").glob("*.proto"))
    run("protoc", "-I", root, "-o", scratch / "descriptors", *schemas)
    lines, reserved = set(), set()

    def visit(scope, messages, enums):
        for enum in enums:
            name = f"{scope}.{enum.name}"
            lines.update(f"{name} {value.number} {value.name}" for value in enum.value)
            reserved.update(
                (name, n) for r in enum.reserved_range for n in range(r.start, r.end + 1)
            )
        for message in messages:
            name = f"{scope}.{message.name}"
            for field in message.field:
                words = [name, str(field.number), field.name]
                words += ["repeated"] if field.label == Field.LABEL_REPEATED else []
                words += [field.type_name or Field.Type.Name(field.type)[len("TYPE_") :].lower()]
                if field.HasField("oneof_index"):
                    words += ["in", message.oneof_decl[field.oneof_index].name]
                lines.add(" ".join(words))
            reserved.update(
                (name, n) for r in message.reserved_range for n in range(r.start, r.end)
            )
            visit(name, message.nested_type, message.enum_type)

    for file in FileDescriptorSet.FromString((scratch / "descriptors").read_bytes()).file:
        visit(file.package, file.message_type, file.enum_type)
        for service in file.service:
            lines.update(
                f"{file.package}.{service.name} 0 {call.name} {'stream ' * call.client_streaming}"
                f"{call.input_type} returns {'stream ' * call.server_streaming}{call.output_type}"
                for call in service.method
            )
    return lines, reserved


def broken(root: Path, scratch: Path) -> list[str]:
    lines, reserved = describe(root, scratch)
    gone = [line for line in RELEASED if line not in lines]
    return [line for line in gone if (line.split()[0], int(line.split()[1])) not in reserved]


def test_every_released_field_keeps_its_number_and_type(tmp_path):
    assert broken(ROOT, tmp_path) == []


def test_the_schemas_are_those_of_the_structs():
    for path, text in control_schema.schemas(control_schema.declared()).items():
        assert path.read_text() == text, "run python -m tests.control_schema"


def test_a_changed_struct_keeps_its_numbers():
    before = "  uint32_t drop = 0;\n  uint32_t keep = 0;\n  uint32_t add = 0;\n"
    after = "  std::vector<Member> seen;\n  uint32_t keep = 0;\n  uint32_t drop = 0;\n"
    files = control_schema.schemas(control_schema.declared().replace(before, after))
    fields = "repeated Member seen = 4; uint32 keep = 2; uint32 drop = 1; reserved 3;"
    assert f"Edit {{ {fields} }}" in " ".join(files[ROOT / "proto/control.proto"].split())
    assert "picket.wire.Edit 4 seen repeated .picket.wire.Member\n" in control_schema.listing(files)


def test_every_field_is_listed(tmp_path):
    new = sorted(describe(ROOT, tmp_path)[0] - set(RELEASED))
    assert not new, "run python -m tests.control_schema to list:\n" + "\n".join(new)


@pytest.mark.parametrize(
    ("before", "after", "compatible"),
    [
        ("bool wants_topology = 1;", "bool wants_topology = 1; bool eager = 99;", True),
        ("bool wants_topology = 1;", "reserved 1;", True),
        ("bool wants_topology = 1;", "", False),
        ("bool wants_topology = 1;", "bool wants_topology = 99;", False),
        ("bool wants_topology = 1;", "bytes wants_topology = 1;", False),
        ("bool wants_topology = 1;", "repeated bool wants_topology = 1;", False),
        ("bool wants_topology = 1;", "bool eager = 1;", False),
        ("returns (stream Envelope)", "returns (Envelope)", False),
    ],
)
def test_the_check_tells_a_compatible_change_from_another(tmp_path, before, after, compatible):
    schema = shutil.copytree(ROOT / "proto", tmp_path / "proto") / "control.proto"
    assert before in schema.read_text()
    schema.write_text(schema.read_text().replace(before, after))
    assert (broken(tmp_path, tmp_path) == []) == compatible
