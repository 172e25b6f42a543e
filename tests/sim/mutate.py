"""Shows that the tests notice the removal of each rule of replication and of moves.

Each mutation is made in a copy of one source file, which is compiled and linked ahead of the
libraries of an up-to-date build. The checkout is never changed.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.harness import PICKET, ROOT

PRIMARY = "node/replication/primary.cpp"
REPLICATOR = "node/replication/replicator.cpp"
PROMOTION = "sentinel/planner/promotion.cpp"
PROTOCOL = "node/migration/protocol.cpp"


@dataclass(frozen=True)
class Mutation:
    rule: str
    """Its number in docs/replication.md, or "moves"."""
    effect: str
    file: str
    before: str
    after: str
    test: str = ""
    """Arguments of pytest, for code that the simulator does not run."""


MUTATIONS = [
    Mutation("1", "a replica is proposed before it has all that was released", PRIMARY,
             "(awaited.in_sync || has_all_released)", "(true || has_all_released)"),
    Mutation("1", "an addition that may still commit is not waited for", PRIMARY,
             "!awaited.in_sync && !awaited.proposed", "!awaited.in_sync"),
    Mutation("2", "a member is not waited for once its removal is wanted", PRIMARY,
             "everywhere = std::min(everywhere, awaited.logged);",
             "if (!awaited.healthy) continue; everywhere = std::min(everywhere, awaited.logged);"),
    Mutation("2", "a request of an earlier revision is accepted", "sentinel/planner/succession.cpp",
             "shard->revision == revision && shard->primary", "shard->primary"),
    Mutation("3", "a restarted primary keeps its role", REPLICATOR,
             "shard_->primary == local_.self.member",
             "shard_->primary->id == local_.self.member.id"),
    Mutation("3", "a node outside the in-sync set is promoted", PROMOTION,
             "return choose_after_restart(topology, shard, view);",
             "if (auto* any = choose_despite_loss(topology, shard, view)) return any;"
             "return choose_after_restart(topology, shard, view);"),
    Mutation("4", "a lone primary answers before its fsync", PRIMARY,
             "everywhere = local_.log.synced;", ""),
    Mutation("4", "a primary asks to be alone before its fsync", PRIMARY,
             "&& !on_disk) return;", "&& !on_disk && false) return;"),
    Mutation("5", "a replica acknowledges what it has not logged", "node/replication/follower.cpp",
             "target_.epoch, local_.logged()", "target_.epoch, local_.end()"),
    Mutation("6", "a member of the in-sync set is sent a snapshot", "node/replication/feeds.cpp",
             "!is_counted_on(feed.hello->member.id)", "(!is_counted_on({}) || true)"),
    Mutation("7", "reads need no lease", PRIMARY,
             "lease_end = std::min(lease_end, awaited.lease_end);", ""),
    Mutation("8", "a promoted replica does not wait out its lease", PRIMARY,
             "shard.handed_over ? local.now : local.granted_until", "local.now"),
    Mutation("9", "a node past the fork point resumes", "node/replication/history.cpp",
             "offset <= fork", "offset <= std::max(fork, end)"),
    Mutation("10", "a demoted primary keeps its unanswered clients", REPLICATOR,
             "set_role(Role::Replica);", "role_ = Role::Replica;"),
    Mutation("11", "a restarted shard does not wait for every copy", PROMOTION,
             "!copies.awaited.empty()", "copies.restarted.empty()"),
    Mutation("12", "held output has no limit", "node/core/clients/connection.cpp",
             "clients_.holds_too_much()", "false",
             test="tests/integration/test_shard.py -k holds_output_up_to_its_limit"),
    Mutation("13", "a primary stops without handing over", REPLICATOR,
             "has_left_ = primary_->best_successor(*topology_, *shard_) == nullptr;",
             "has_left_ = true;"),
    Mutation("13", "a flapping replica is readmitted at once", PRIMARY,
             "probation.ends = local_.awake + probation.length;", "probation.ends = local_.awake;"),
    Mutation("moves", "the seal ends before the commit", PROTOCOL,
             " || phase_ == Phase::HandingOff;", ";"),
    Mutation("moves", "the source does not wait for the target", PROTOCOL,
             "!target_ready || ", ""),
    Mutation("moves", "the target answers before its in-sync set has the batch", PROTOCOL,
             " && replicated.released >= *sealed_at_;", ".has_value();"),
    Mutation("moves", "an import begins on top of leftovers", PROTOCOL,
             "return importing ?", "return incoming != nullptr ?"),
    Mutation("moves", "an import is deleted as a leftover", PROTOCOL,
             "return importing ?", "return false ?"),
    Mutation("moves", "a promotion does not end the attempt", "sentinel/planner/moves.cpp",
             "move.attempt && !can_go_on(draft, move, view)", "false"),
]  # fmt: skip


def build_commands(target: str) -> list[list[str]]:
    """What Ninja runs to make the target, the link last."""
    listing = subprocess.check_output(["ninja", "-t", "commands", target], cwd=PICKET.parent)
    lines = listing.decode().splitlines()
    return [shlex.split(line.removeprefix(": && ").removesuffix(" && :")) for line in lines]


def build_mutant(mutation: Mutation, folder: Path) -> Path:
    source = (ROOT / mutation.file).read_text()
    copy, compiled, program = folder / "mutant.cpp", folder / "mutant.o", folder / "mutant"
    copy.write_text(source.replace(mutation.before, mutation.after))

    *steps, link = build_commands("picket" if mutation.test else "sim_test")
    step = next(words for words in steps if words[-1].endswith(f"/{mutation.file}"))
    compiler = [*step[: step.index("-MD")], "-w"]
    subprocess.run([*compiler, "-c", copy, "-o", compiled], cwd=PICKET.parent, check=True)
    output = link.index("-o")
    link[output : output + 2] = [str(compiled), "-o", str(program)]
    subprocess.run(link, cwd=PICKET.parent, check=True)
    return program


def failed_simulation(program: Path, seeds: int) -> str | None:
    """The scenario or the seed that fails first."""
    environment = os.environ | {"PICKET_SIM_SEEDS": str(seeds)}
    for selection in ("~*random faults", "*random faults"):
        done = subprocess.run(
            [program, "--abort", selection], env=environment, capture_output=True, text=True
        )
        if done.returncode == 0:
            continue
        if seed := re.search(r"SEED=(\d+)", done.stdout):
            problem = re.search(r'expansion:\s+"([^"]+)"', done.stdout)
            return f"seed {seed[1]}: {' '.join(problem[1].split()) if problem else 'a crash'}"
        scenario = re.search(r"(?<=-\n).+", done.stdout)
        return f'"{scenario[0]}"' if scenario else f"exit status {done.returncode}"
    return None


def failed_test(program: Path, arguments: str) -> str | None:
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *shlex.split(arguments)],
        cwd=ROOT,
        env=os.environ | {"PICKET_BINARY": str(program)},
        capture_output=True,
        text=True,
    )
    failure = re.search(r"^FAILED (\S+)", done.stdout, re.MULTILINE)
    return failure[1] if failure else None


def stale_mutations() -> list[Mutation]:
    """Those whose text is no longer in the source exactly once."""
    return [m for m in MUTATIONS if (ROOT / m.file).read_text().count(m.before) != 1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3000, help="the most for a mutant (3000)")
    parser.add_argument("rules", nargs="*", metavar="RULE", help="1 to 13, or moves (all)")
    options = parser.parse_args()
    if stale := stale_mutations():
        sys.exit("\n".join(f"{m.file} must hold exactly one `{m.before}`" for m in stale))
    if unknown := set(options.rules) - {mutation.rule for mutation in MUTATIONS}:
        parser.error(f"there is no rule {min(unknown)}")
    if failure := failed_simulation(PICKET.parent / "tests/sim_test", 100):
        sys.exit(f"the simulator fails without any mutation: {failure}")
    survivors = 0
    for mutation in MUTATIONS:
        if options.rules and mutation.rule not in options.rules:
            continue
        with tempfile.TemporaryDirectory() as folder:
            program = build_mutant(mutation, Path(folder))
            if mutation.test:
                failure = failed_test(program, mutation.test)
            else:
                failure = failed_simulation(program, options.seeds)
        survivors += failure is None
        verdict = f"caught by {failure}" if failure else "NOT CAUGHT"
        print(f"{mutation.rule}: {mutation.effect}: {verdict}", flush=True)
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
