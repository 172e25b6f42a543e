"""Checks the Spin models exhaustively, and that each of their rules is needed.

PICKET_DEEP_MODELS=1 checks larger instances, which takes minutes.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
DEEP = bool(os.environ.get("PICKET_DEEP_MODELS"))

VOTERS = ["VOTER_CHANGES=2", "CHANGES=1", "TERMS=2"]
SOUND = [
    ("consensus", ["TERMS=4", "CHANGES=3"] if DEEP else []),
    ("consensus", ["VOTER_CHANGES=3"] if DEEP else VOTERS),
    ("in_sync", ["N=3", "REVISIONS=4"] if DEEP else ["REVISIONS=5"]),
    ("moves", ["ATTEMPTS=5", "PROMOTIONS=3", "WRITES=4"] if DEEP else []),
    ("transactions", ["ATTEMPTS=4", "PROMOTIONS=3"] if DEEP else []),
]
BROKEN = [
    ("consensus", ["NO_SAVED_VOTE"]),
    ("consensus", ["NO_DOCUMENT_CHECK"]),
    ("consensus", ["NO_TERM_CHECK"]),
    ("consensus", ["NO_RESTAMP", "TERMS=4"]),
    ("consensus", ["NO_ONE_IN_FLIGHT", *VOTERS]),
    ("consensus", ["NO_SINGLE_VOTER_CHANGE", "TERMS=2"]),
    ("in_sync", ["NO_WAITING_FOR_ADDITION"]),
    ("in_sync", ["NO_CATCHING_UP"]),
    ("in_sync", ["NO_WAITING_FOR_REMOVAL"]),
    ("in_sync", ["NO_COMPARE_AND_SWAP"]),
    ("in_sync", ["NO_IN_SYNC_PROMOTION"]),
    ("in_sync", ["NO_INCARNATIONS"]),
    ("in_sync", ["NO_FSYNC_ALONE"]),
    ("in_sync", ["NO_FSYNC_BEFORE_REMOVAL"]),
    ("in_sync", ["NO_FSYNC_WHILE_ASKING"]),
    ("in_sync", ["NO_FSYNC_WHILE_ADDING"]),
    ("in_sync", ["NO_EPOCH_IN_ACK"]),
    ("in_sync", ["NO_KEEPING_DEPOSED"]),
    ("in_sync", ["NO_WAITING_FOR_ALL"]),
    ("moves", ["NO_SEAL"]),
    ("moves", ["NO_SEAL_UNTIL_COMMIT"]),
    ("moves", ["NO_WAITING_FOR_TARGET"]),
    ("moves", ["NO_REPLICATED_IMPORT"]),
    ("moves", ["NO_CLEARING_LEFTOVERS"]),
    ("moves", ["NO_SPARING_IMPORT"]),
    ("moves", ["NO_ATTEMPT_NUMBERS"]),
    ("moves", ["NO_ABORT_ON_PROMOTION"]),
    ("transactions", ["NO_GATE_ON_VOTES"]),
    ("transactions", ["NO_GATE_ON_DECISIONS"]),
    ("transactions", ["NO_GATE_ON_ACKNOWLEDGEMENTS"]),
    ("transactions", ["NO_LEASE"]),
    ("transactions", ["NO_LOCKS_AFTER_PROMOTION"]),
    ("transactions", ["NO_VALIDATION"]),
    ("transactions", ["NO_KILL_ON_RESUME"]),
    ("transactions", ["NO_KILL_ON_INQUIRY"]),
    ("transactions", ["NO_WAITING_FOR_ACKNOWLEDGEMENT"]),
    ("transactions", ["NO_VACATING"]),
    ("transactions", ["NO_SETTLING_BEFORE_LEAVING"]),
]


def label(value: str | list[str]) -> str:
    return value if isinstance(value, str) else ",".join(value)


def search(model: str, macros: list[str], folder: Path) -> str:
    """Runs the verifier, and returns its report."""

    def run(*command: str | Path) -> str:
        done = subprocess.run(
            command,
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
            timeout=3600 if DEEP else 120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("spin", *(f"-D{macro}" for macro in macros), "-a", HERE / f"{model}.pml")
    run("cc", "-O2" if DEEP else "-O0", "-w", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c")
    return run("./pan", "-n", "-w26" if DEEP else "-w20")


@pytest.mark.parametrize(("model", "macros"), SOUND, ids=label)
def test_no_run_breaks_the_promise(model, macros, tmp_path):
    report = search(model, macros, tmp_path)
    assert "errors: 0" in report, report
    assert "max search depth too small" not in report
    assert "Search not completed" not in report
    assert int(re.search(r"(\d+) states, stored", report)[1]) > 1000, report


@pytest.mark.parametrize(("model", "macros"), BROKEN, ids=label)
def test_each_rule_is_needed(model, macros, tmp_path):
    report = search(model, macros, tmp_path)
    assert re.search(r"pan:1: assertion violated", report), report
