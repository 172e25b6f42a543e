"""Shows that the simulator notices the removal of each rule of replication, moves,
transactions and tracking, and the return of some faults that the product once had.

Each mutation is made in a copy of one source file, which is linked into the simulator of an
up-to-date build. The checkout is never changed.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.harness import ROOT
from tests.sim.relink import SIMULATOR, compile_folder, link_with

PRIMARY = "node/replication/primary.cpp"
REPLICATOR = "node/replication/replicator.cpp"
PROMOTION = "sentinel/planner/promotion.cpp"
CONNECTION = "node/core/clients/connection.cpp"
PARTICIPANT = "node/txn/participant.cpp"
TRACKER = "proxy/relay/tracker.cpp"
PROTOCOL = "node/migration/protocol.cpp"


@dataclass(frozen=True)
class Mutation:
    rule: str
    """Its number in docs/internals/replication.md, or a word such as "moves"."""
    effect: str
    file: str
    before: str
    after: str
    user: str = ""
    """For a header: the folder that uses it, if not its own."""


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
             "!shard.overlapped ? local.now : local.granted_until", "true ? local.now : local.now"),
    Mutation("9", "a node past the fork point resumes", "node/replication/history.cpp",
             "offset <= fork", "offset <= std::max(fork, end)"),
    Mutation("10", "a demoted primary goes on running commands", REPLICATOR,
             "set_role(Role::Replica);", "role_ = Role::Replica;"),
    Mutation("10", "a demoted primary sends the replies that it held", "node/replication/gate.hpp",
             "ticket.epoch != 0 && ticket.epoch != epoch", "false", user="node/core/clients"),
    Mutation("10", "a demoted primary keeps its unanswered clients", CONNECTION,
             "held_.is_stranded(gate)", "false"),
    Mutation("11", "a restarted shard does not wait for every copy", PROMOTION,
             "!copies.awaited.empty()", "copies.restarted.empty()"),
    Mutation("12", "held output has no limit", CONNECTION,
             "clients_.holds_too_much()", "false"),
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
    Mutation("transactions", "votes and decisions pass no gate", "node/core/transactions/peers.cpp",
             "gate.passed(*vouched_.front().ticket)", "gate.epoch != 0"),
    Mutation("transactions", "a late reply is dropped as older", "node/links/tap.cpp",
             "store(*link_, sequence, place_,", "store(*link_, sequence, {sequence},"),
    Mutation("transactions", "a refusal spares the requests that wait", "node/links/tap.cpp",
             "  seats_.cancel_all();", ""),
    Mutation("transactions", "nobody is wounded", PARTICIPANT,
             "return owner_.quit(*this, Setback::Wounded);", "return;"),
    Mutation("transactions", "a seal does not wait for a prepared transaction", PARTICIPANT,
             "return is_vacant;", "return true;"),
    Mutation("transactions", "a step for a shard that is down waits with its locks",
             "node/txn/attempt.cpp", "== kNoChannel) {", "== kNoChannel && false) {"),
    Mutation("transactions", "a flush locks nothing", "node/engine/claims.cpp",
             "visit({Database, index, {}, true});", "visit({Channel, index, {}, true});"),
    Mutation("transactions", "a count does not wait for prepared transactions",
             "node/engine/claims.cpp", "visit({Census, db});", ""),
    Mutation("transactions", "a locked key expires", "node/store/database.cpp",
             "if (keyspace_.is_locked(index_, entry.key())) return false;", ""),
    Mutation("transactions", "a step stays in the keyspace", PARTICIPANT,
             "  draft.lift();", "  draft.keep();"),
    Mutation("transactions", "a step goes by a clock that is behind an expiry", PARTICIPANT,
             "is_stale ? Setback::StaleClock", "false ? Setback::StaleClock"),
    Mutation("transactions", "another cluster's prepared transactions are kept", PARTICIPANT,
             " || prepared.cluster != station_.cluster", ""),
    Mutation("transactions", "a promotion drops the locks", PARTICIPANT,
             "for (const OwnedClaim& claim : prepared.claims) part.claim(claim.view());", ""),
    Mutation("transactions", "a request overtakes its client's transaction",
             "proxy/relay/outbox.cpp", "slots != nullptr && meets(*slots, footprint)", "false"),
    Mutation("transactions", "a read in one round takes any age",
             "proxy/relay/commands/across_shards.cpp", "<= least_age", "< least_age * 0"),
    Mutation("tracking", "caches are kept although changes may have been missed", TRACKER,
             "[this] { table_.on_flushed(); }", "[] {}"),
    Mutation("tracking", "a changed key is not invalidated", TRACKER,
             "table_.on_key_changed(author, key.text);", ""),
    Mutation("feed", "a write is read before it is released", "node/core/outlets/outlet.cpp",
             "std::min({gate.released,", "std::min({gate.released | UINT64_MAX,"),
    Mutation("feed", "primaries do not tell each other the time",
             "node/core/transactions/peers.cpp",
             ".number(stream.last_mark())", ".number(uint64_t{0})"),
    Mutation("feed", "a batch's new owner ignores the old one's clock",
             "node/core/migration/arrival.cpp", "stream.observe(*source_time);", ""),
    Mutation("feed", "a successor ignores the marks before its own",
             "node/core/outlets/timeline.cpp",
             "stream.note_mark(to_unsigned(args[2]).value_or(0));", "(void)args; (void)stream;"),
    Mutation("feed", "moved keys are passed on", "node/feed/track.cpp",
             "unit_.is_moved = true;", ""),
    Mutation("feed", "a participant's part comes at its own time", "node/feed/merger.cpp",
             "return id == decided->id;", "return id == decided->id && false;"),
    Mutation("feed", "a mirror does not store how far it has got", "node/mirror/applier.cpp",
             "position_.counted = number_;", ""),
    Mutation("faults", "a snapshot leaves out expired keys", "node/persist/snapshot_walker.cpp",
             "  const bool too_much =",
             "if (keyspace_.expiry == Expiry::Remove && entry.deadline() < keyspace_.now()) return;"
             "const bool too_much ="),
    Mutation("faults", "a key's expiry follows the write to it", "node/engine/effect_stream.cpp",
             "if (!rewritten_from_) return append(db, words);", "return append(db, words);"),
    Mutation("faults", "a replay that fails is acknowledged", "node/engine/replayer.cpp",
             "if (failures_ != before) return fail(last_failure_);", ""),
    Mutation("faults", "another process's cursor is followed", "node/commands/scan_cursor.cpp",
             "(number & tag_bits_) != tag_", "false"),
    Mutation("faults", "a hole in the unsynced log stops the start", "node/persist/log_format.cpp",
             " || next.offset >= known.unsynced_from", ""),
]  # fmt: skip

FAULT_SEEDS = 1000
"""A fault must be found within these, and no scenario may help."""
SCENARIOS = ["~*random faults", "~a seed replays*"]
SEEDS = ["*random faults"]


def build_mutant(mutation: Mutation, folder: Path) -> Path:
    copy, compiled, program = folder / mutation.file, folder / "mutant.o", folder / "mutant"
    copy.parent.mkdir(parents=True)
    copy.write_text((ROOT / mutation.file).read_text().replace(mutation.before, mutation.after))
    compile_folder(mutation.user or os.path.dirname(mutation.file), compiled, f"-I{folder}")
    link_with([compiled], program)
    return program


def first_failure(program: Path, selection: list[str], seeds: int = 0) -> str | None:
    """The scenario or the seed that fails first."""
    environment = os.environ | {"PICKET_SIM_SEEDS": str(seeds)}
    done = subprocess.run([program, "--abort", *selection], env=environment, capture_output=True)
    if done.returncode == 0:
        return None
    output = done.stdout.decode(errors="replace")
    if seed := re.search(r"SEED=(\d+)\n(.*?)\n\n", output, re.DOTALL):
        return f"seed {seed[1]}: {' '.join(seed[2].split())[:110]}"
    if seed := re.search(r"SEED=(\d+)", output):
        return f"seed {seed[1]}: a crash"
    scenario = re.search(r"(?<=-\n).+", output)
    return f'"{scenario[0]}"' if scenario else f"exit status {done.returncode}"


def catch(mutation: Mutation, seeds: int) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        program = build_mutant(mutation, Path(folder))
        if mutation.rule == "faults":
            failure = first_failure(program, SEEDS, FAULT_SEEDS)
        else:
            failure = first_failure(program, SCENARIOS) or first_failure(program, SEEDS, seeds)
    if seed := re.match(r"seed (\d+)", failure or ""):
        replay = os.environ | {"PICKET_SIM_SEED": seed[1]}
        if subprocess.run([SIMULATOR, *SEEDS], env=replay, capture_output=True).returncode != 0:
            sys.exit(f"seed {seed[1]} fails without any mutation")
    return failure


def stale_mutations() -> list[Mutation]:
    """Those whose text is no longer in the source exactly once."""
    return [m for m in MUTATIONS if (ROOT / m.file).read_text().count(m.before) != 1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3000, help="the most for a mutant (3000)")
    parser.add_argument(
        "rules",
        nargs="*",
        metavar="RULE",
        help="1 to 13, moves, transactions, tracking, feed or faults",
    )
    options = parser.parse_args()
    if stale := stale_mutations():
        sys.exit("\n".join(f"{m.file} must hold exactly one `{m.before}`" for m in stale))
    if unknown := set(options.rules) - {mutation.rule for mutation in MUTATIONS}:
        parser.error(f"there is no rule {min(unknown)}")
    if failure := first_failure(SIMULATOR, [], 20):
        sys.exit(f"the simulator fails without any mutation: {failure}")
    survivors = 0
    for mutation in MUTATIONS:
        if options.rules and mutation.rule not in options.rules:
            continue
        failure = catch(mutation, options.seeds)
        survivors += failure is None
        verdict = f"caught by {failure}" if failure else "NOT CAUGHT"
        print(f"{mutation.rule}: {mutation.effect}: {verdict}", flush=True)
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
