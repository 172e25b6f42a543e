"""Dependencies point one way: cli, then each role's server, then its siblings, then common."""

import pytest

from tests.lint.structure import problems, product_sources


def test_the_sources_follow_the_rules():
    sources = product_sources()
    assert "cli/main.cpp" in sources
    assert list(problems(sources)) == []


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("node/server/node.cpp", "proxy/relay/link.hpp"),
        ("common/base/log.cpp", "node/store/table.hpp"),
        ("sentinel/server/run.cpp", "cli/admin/admin.hpp"),
        ("node/commands/strings.cpp", "node/server/node.hpp"),
        ("node/replication/gate.cpp", "common/runtime/clock.hpp"),
        ("node/persist/rdb.cpp", "fstream"),
        ("cli/main.cpp", "tests/support/catch.hpp"),
    ],
)
def test_a_wrong_include_is_found(source, header):
    [problem] = problems({source: f'#include "{header}"\n'})
    assert problem.startswith(f"{source} includes {header}")


def test_a_cycle_between_siblings_is_found():
    [problem] = problems(
        {
            "node/store/a.hpp": '#include "node/commands/b.hpp"\n',
            "node/commands/b.hpp": '#include "node/store/a.hpp"\n',
        }
    )
    assert "include each other" in problem


def test_a_cycle_between_nested_folders_is_found():
    [problem] = problems(
        {
            "node/core/cluster/a.hpp": '#include "node/core/clients/b.hpp"\n',
            "node/core/clients/b.hpp": '#include "node/core/cluster/a.hpp"\n',
        }
    )
    assert "node/core/clients" in problem


def test_logic_with_chance_of_its_own_is_found():
    text = "auto id = Random::from_entropy().id();\n"
    [problem] = problems({"node/core/a.cpp": text, "node/server/a.cpp": text})
    assert problem.startswith("node/core/a.cpp uses from_entropy")


def test_two_types_of_one_name_are_found():
    shared = "namespace picket {\nstruct Tally {\n};\n}  // namespace picket\n"
    own = "namespace picket {\nnamespace {\nclass Tally {\n};\n}  // namespace\n"
    [problem] = problems({"cli/a.hpp": shared, "cli/b.cpp": own, "cli/c.hpp": shared})
    assert problem == "cli/c.hpp defines picket::Tally, as cli/a.hpp does"


def test_a_bare_prefetch_is_found():
    [problem] = problems({"node/store/a.cpp": "__builtin_prefetch(item);\n"})
    assert "the compiler may drop" in problem
