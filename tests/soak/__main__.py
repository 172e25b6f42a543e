"""Runs the long tests, one after another."""

import argparse
import os
import shlex
import subprocess
import sys

from tests.harness import PICKET, ROOT


def commands(minutes: float | None, scale: float) -> dict[str, str]:
    """Each part as a shell command, which can also be run by hand."""

    def times(count: int) -> int:
        return max(1, round(count * scale))

    python = shlex.quote(sys.executable)
    pytest = f"{python} -m pytest -q --timeout 0"
    integration = f"{pytest} tests/integration"
    programs = shlex.quote(str(PICKET.parent / "tests"))
    return {
        "chaos": f"{python} -m tests.soak.chaos --minutes {minutes or 20 * scale}",
        "transactions": f"{python} -m tests.soak.transactions --minutes {minutes or 20 * scale}",
        "backups": f"{python} -m tests.soak.backups --minutes {minutes or 20 * scale}",
        "steady": f"{python} -m tests.soak.steady --minutes {minutes or 10 * scale}",
        "limits": f"LARGE_LIMITS=1 {integration}/test_limits.py",
        "mixed": f"{python} -m tests.soak.mixed --minutes {minutes or 30 * scale}",
        "threads": f"IO_THREADS=3 {integration}",
        "upgrade": f"{python} -m tests.soak.upgrade",
        "crashes": f"CRASH_ROUNDS={times(200)} {integration}/persistence/test_log.py -k any_crash",
        "differential": f"DIFFERENTIAL_SEEDS={times(500)} {integration}/differential",
        "relay": f"PROXY_SEEDS={times(5000)} {programs}/proxy_test",
        "proxy-failovers": f"PROXY_FAILOVERS={times(20)} {integration}/proxy/test_failover.py",
        "moving": f"DIFFERENTIAL_PROXY_SEEDS={times(30)} {integration}/differential -k keys_move",
        "huge-hash": f"MOVE_HASH_FIELDS={times(3_000_000)} {integration}/resharding -sk huge_hash",
        "formings": f"PICKET_FORMINGS={times(50)} {integration}/sentinel -k start_order",
        "sim": f"PICKET_SIM_SEEDS={times(10000)} {programs}/sim_test",
        "mutants": f"{python} -m tests.sim.mutate",
        "coverage": f"{python} -m tests.sim.coverage",
        "models": f"PICKET_DEEP_MODELS=1 {pytest} tests/model",
    }


def main() -> None:
    known = ", ".join(commands(None, 1))
    parser = argparse.ArgumentParser(prog="./run soak", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {known} (all)")
    parser.add_argument("--minutes", type=float, help="of each timed part (10 to 30)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies rounds and seeds (1)")
    options = parser.parse_args()
    parts = commands(options.minutes, options.scale)
    if unknown := [part for part in options.parts if part not in parts]:
        parser.error(f"there is no part {unknown[0]!r}; the parts are {known}")

    failed = []
    environment = os.environ | {"PICKET_BINARY": str(PICKET)}
    for part in options.parts or parts:
        print(f"== {part}: {parts[part]}", flush=True)
        if subprocess.run(parts[part], shell=True, cwd=ROOT, env=environment).returncode != 0:
            failed.append(part)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
