"""Shows that the simulator notices the removal of each replication rule.

    python -m tests.sim.mutate [--build build/debug] [--seeds 1000] [RULE ...]

Each mutation is made in a copy of one source file, which is compiled and linked ahead of the
libraries of an up-to-date sim_test build. The checkout is never changed.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PRIMARY = "node/replication/primary.cpp"
REPLICATOR = "node/replication/replicator.cpp"
PROMOTION = "sentinel/planner/promotion.cpp"


@dataclass(frozen=True)
class Mutation:
    rule: int
    effect: str
    file: str
    before: str
    after: str


MUTATIONS = [
    Mutation(1, "a replica is proposed before it has all that was released", PRIMARY,
             "(awaited.in_sync || has_all_released)", "(true || has_all_released)"),
    Mutation(1, "an addition that may still commit is not waited for", PRIMARY,
             "!awaited.in_sync && !awaited.proposed", "!awaited.in_sync"),
    Mutation(2, "a member is not waited for once its removal is wanted", PRIMARY,
             "everywhere = std::min(everywhere, awaited.logged);",
             "if (!awaited.healthy) continue; everywhere = std::min(everywhere, awaited.logged);"),
    Mutation(3, "a restarted primary keeps its role", REPLICATOR,
             "shard_->primary == local_.self.member",
             "shard_->primary->id == local_.self.member.id"),
    Mutation(3, "a node outside the in-sync set is promoted", PROMOTION,
             "return choose_after_restart(topology, shard, view);",
             "if (auto* any = choose_despite_loss(topology, shard, view)) return any;"
             "return choose_after_restart(topology, shard, view);"),
    Mutation(4, "a lone primary answers before its fsync", PRIMARY,
             "everywhere = local_.log.synced;", ""),
    Mutation(4, "a primary asks to be alone before its fsync", PRIMARY,
             "&& !on_disk) return;", "&& !on_disk && false) return;"),
    Mutation(5, "a replica acknowledges what it has not logged", "node/replication/follower.cpp",
             "target_.epoch, local_.logged()", "target_.epoch, local_.end()"),
    Mutation(6, "a member of the in-sync set is sent a snapshot", "node/replication/feeds.cpp",
             "!is_counted_on(feed.hello->member.id)", "(!is_counted_on({}) || true)"),
    Mutation(7, "reads need no lease", PRIMARY,
             "lease_end = std::min(lease_end, awaited.lease_end);", ""),
    Mutation(8, "a promoted replica does not wait out its lease", PRIMARY,
             "shard.handed_over ? local.now : local.granted_until", "local.now"),
    Mutation(9, "a node past the fork point resumes", "node/replication/history.cpp",
             "offset <= fork", "offset <= std::max(fork, end)"),
    Mutation(10, "a demoted primary keeps its unanswered clients", REPLICATOR,
             "set_role(Role::Replica);", "role_ = Role::Replica;"),
    Mutation(11, "a restarted shard does not wait for every copy", PROMOTION,
             "!copies.awaited.empty()", "copies.restarted.empty()"),
    Mutation(13, "a primary stops without handing over", REPLICATOR,
             "has_left_ = primary_->best_successor(*topology_, *shard_) == nullptr;",
             "has_left_ = true;"),
    Mutation(13, "a flapping replica is readmitted at once", PRIMARY,
             "probation.ends = local_.awake + probation.length;", "probation.ends = local_.awake;"),
]  # fmt: skip


def build_mutant(mutation: Mutation, build: Path, folder: Path) -> Path:
    source = (ROOT / mutation.file).read_text()
    if source.count(mutation.before) != 1:
        sys.exit(f"{mutation.file} must hold exactly one `{mutation.before}`")
    copy, compiled, program = folder / "mutant.cpp", folder / "mutant.o", folder / "mutant"
    copy.write_text(source.replace(mutation.before, mutation.after))

    entries = json.loads((build / "compile_commands.json").read_text())
    command = shlex.split(next(e for e in entries if e["file"].endswith(mutation.file))["command"])
    compiler = command[: command.index("-o")]
    subprocess.run([*compiler, "-w", "-c", copy, "-o", compiled], cwd=build, check=True)

    objects = (build / "tests/CMakeFiles/sim_test.dir/sim").glob("*.o")
    archives = [
        path for part in ("common", "node", "sentinel") for path in build.glob(f"{part}/*.a")
    ]
    libraries = ["-Wl,--start-group", build / "tests/libtest_main.a", *archives, "-Wl,--end-group"]
    link = [compiler[0], compiled, *objects, *libraries, "-lfmt", "-lspdlog", "-lmimalloc"]
    subprocess.run([*link, "-o", program], check=True)
    return program


def first_failure(program: Path, seeds: int) -> str | None:
    """The seed or the scenario that fails first."""
    environment = os.environ | {"PICKET_SIM_SEEDS": str(seeds)}
    for selection in ("~*random faults", "*random faults"):
        done = subprocess.run(
            [program, "--abort", selection], env=environment, capture_output=True, text=True
        )
        if done.returncode != 0:
            found = re.search(r"SEED=\d+", done.stdout) or re.search(r"(?<=-\n).+", done.stdout)
            return found[0] if found else f"exit status {done.returncode}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description="Removes each replication rule in turn.")
    parser.add_argument("--build", type=Path, default=ROOT / "build/debug")
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("rules", type=int, nargs="*")
    options = parser.parse_args()
    survivors = 0
    for mutation in MUTATIONS:
        if options.rules and mutation.rule not in options.rules:
            continue
        with tempfile.TemporaryDirectory() as folder:
            program = build_mutant(mutation, options.build.resolve(), Path(folder))
            failure = first_failure(program, options.seeds)
        survivors += failure is None
        verdict = f"caught by {failure}" if failure else "NOT CAUGHT"
        print(f"rule {mutation.rule}: {mutation.effect}: {verdict}", flush=True)
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
