"""Neither saturated cores nor a 3 s script may cause a failover, at the default timeout."""

import argparse
import os
import tempfile
import time
from pathlib import Path

from tests.harness import Cluster, Lab, Ledger, Server, wait_until

SCRIPT_MS = 3000
SECONDS_BETWEEN_SCRIPTS = 30


def run_long_script(node: Server) -> None:
    """The node hears SCRIPT KILL only once the script has run for busy-reply-threshold."""
    with node.connect() as runner, node.connect() as killer:
        began = time.monotonic()
        runner.send("EVAL", "while true do end", 0)
        wait_until(lambda: killer.call("SCRIPT", "KILL"), "the script to be killed")
        runner.read()
    assert time.monotonic() - began > 0.99 * SCRIPT_MS / 1000


def epochs(cluster: Cluster) -> list[int]:
    return [shard["epoch"] for shard in wait_until(cluster.status)["shards"]]


def machine_ticks() -> tuple[int, int]:
    """How long the cores have been idle, and how long they have run in all."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--nice", type=int, default=0, help="of the spinning processes (0)")
    options = parser.parse_args()
    minutes = options.minutes
    with tempfile.TemporaryDirectory(prefix="picket-steady-") as folder, Lab(Path(folder)) as lab:
        cluster = lab.cluster(
            shards=3, down_after_milliseconds=None, node={"busy_reply_threshold": SCRIPT_MS}
        )
        before = epochs(cluster)
        spinners = 2 * len(os.sched_getaffinity(0))
        for _ in range(spinners):
            lab.background("nice", "-n", options.nice, "sh", "-c", "while :; do :; done")
        idle_before, all_before = machine_ticks()
        scripts = 0
        deadline = time.monotonic() + 60 * minutes
        with Ledger(cluster.proxy.connect) as ledger:
            while time.monotonic() < deadline:
                run_long_script(cluster.primary(f"shard{scripts % 3}"))
                scripts += 1
                time.sleep(max(0, min(SECONDS_BETWEEN_SCRIPTS, deadline - time.monotonic())))
                ledger.wait_for_writes()
                assert epochs(cluster) == before, f"a false failover:\n{lab.logs()}"
        idle, total = machine_ticks()
        busy = 1 - (idle - idle_before) / (total - all_before)
        assert busy > 0.98, f"the cores were only {busy:.0%} busy"
        ledger.verify()
        assert not ledger.errors, ledger.errors[:3]
        suspicions = sum(sentinel.log().count("+sdown") for sentinel in cluster.sentinels)
    print(
        f"No failover and {suspicions} votes for one in {minutes:g} minutes, with the cores "
        f"{busy:.1%} busy, {spinners} spinning processes, "
        f"{scripts} scripts of {SCRIPT_MS} ms and {len(ledger.acknowledged):,} writes."
    )


if __name__ == "__main__":
    main()
