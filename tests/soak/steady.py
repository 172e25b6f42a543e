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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory(prefix="picket-steady-") as folder, Lab(Path(folder)) as lab:
        cluster = lab.cluster(
            shards=3, down_after_milliseconds=None, node={"busy_reply_threshold": SCRIPT_MS}
        )
        before = epochs(cluster)
        spinners = 2 * len(os.sched_getaffinity(0))
        for _ in range(spinners):
            lab.background("sh", "-c", "while :; do :; done")
        scripts = 0
        deadline = time.monotonic() + 60 * minutes
        with Ledger(cluster.proxy.connect) as ledger:
            while time.monotonic() < deadline:
                run_long_script(cluster.primary(f"shard{scripts % 3}"))
                scripts += 1
                time.sleep(max(0, min(SECONDS_BETWEEN_SCRIPTS, deadline - time.monotonic())))
                ledger.wait_for_writes()
                assert epochs(cluster) == before, f"a false failover:\n{lab.logs()}"
        ledger.verify()
    print(
        f"No failover in {minutes:g} minutes, with {spinners} spinning processes, "
        f"{scripts} scripts of {SCRIPT_MS} ms and {len(ledger.acknowledged):,} writes."
    )


if __name__ == "__main__":
    main()
