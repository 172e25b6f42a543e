"""Bank transfers under the faults of `chaos`, with a backup and a mirror that are killed too. Then
random moments of the archive are restored and audited, and the mirror is cut over and compared."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from redis.crc import key_slot

from tests.harness import Lab
from tests.integration.backup.bank import ACCOUNTS, Bank
from tests.integration.backup.tools import covered, follow, start

from .chaos import Nemesis, enter_own_namespace
from .transactions import HOLD_SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--moments", type=int, default=200)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the faults")
    options = parser.parse_args()
    enter_own_namespace()

    folder = Path(tempfile.mkdtemp(prefix="picket-backups-"))
    print(f"seed {options.seed}; logs are in {folder}", flush=True)
    archive, dice, kills = folder / "archive", random.Random(options.seed), 0
    with Lab(folder) as lab:
        nemesis = Nemesis(lab, options.seed, "sync", shards=3, replicas=1)
        nemesis.slots = [key_slot(account.encode()) for account in ACCOUNTS]
        nemesis.spared = nemesis.cluster.proxy
        nemesis.spared.settings["proxy_hold_milliseconds"] = 1000 * HOLD_SECONDS
        for node in nemesis.cluster.nodes:
            node.settings["transaction_max_milliseconds"] = 1000 * HOLD_SECONDS
        cluster, standby = nemesis.cluster.start(), lab.cluster(2, 1)
        mirroring = ("mirror", "--to", standby.proxy.address)
        backup, mirror = follow(lab, cluster, archive), start(lab, cluster, *mirroring)

        with Bank(cluster.proxy, 2 * HOLD_SECONDS).open() as bank:
            deadline = time.monotonic() + 60 * options.minutes
            while time.monotonic() < deadline:
                victim = dice.choice([backup, mirror, dice.choice(standby.nodes), None])
                if victim:
                    victim.kill()
                    kills += victim in (backup, mirror)
                    victim.spawn()
                nemesis.play_round()
            nemesis.settle()
        backup.stop()
        mirror.kill()
        cluster.admin(*mirroring, "--cut-over")
        cluster.admin("verify", "--against", standby.proxy.address)
        bank.audit(standby.proxy, time.time())

        spans = covered(archive)
        chosen = dice.choices(spans, [last - first for first, last in spans], k=options.moments)
        bank.audit_archive(archive, [dice.uniform(*span) for span in chosen], lab.node(save=""))
        promotions = sum(shard["epoch"] - 1 for shard in cluster.status()["shards"])
    missed = spans[-1][1] - spans[0][0] - sum(last - first for first, last in spans)
    print(f"{nemesis.tally.total()} faults, {promotions} promotions: {dict(nemesis.tally)}")
    print(f"{bank.transfers} transfers; {kills} kills of the backup and the mirror")
    print(f"{len(spans) - 1} gaps of {missed:.1f} s in all; {options.moments} moments balance")
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
