"""Sequences whose deadlines pass while they run. Redis cannot be asked, but copies must agree."""

import time
from random import Random

from tests.harness import wait_until

from .families import FAMILIES
from .player import Player, as_replicated, contents
from .sequence import generate
from .test_differential import catch_up, configure, require_same, seeds

LONGEST_LIFE_MS = 4


def with_short_lives(script, random):
    """Keys and hash fields get a few milliseconds now and then, and snapshots start in between."""
    for current in script.rounds:
        for step in current.steps:
            keys = [word for command in step for word in command if word.startswith(b"{k}")]
            life = b"%d" % random.randint(1, LONGEST_LIFE_MS)
            if keys and random.random() < 0.2:
                step.append([b"PEXPIRE", random.choice(keys), life])
            elif keys and random.random() < 0.2:
                step.append([b"HPEXPIRE", random.choice(keys), life, b"FIELDS", b"2", b"a", b"b"])
            elif random.random() < 0.01:
                step.append([b"BGREWRITEAOF"])
    return script


def test_a_replica_and_a_restart_have_what_the_primary_had(lab):
    primary = lab.node(save="")
    replica = lab.node(save="", appendonly=False, replicaof=[primary.host, primary.port])
    families = [family for family in FAMILIES if family.name != "pubsub"]
    for seed in (3 * seed + part for seed in seeds() for part in range(3)):
        random = Random(seed)
        script = with_short_lives(generate(random.sample(families, 3), seed), random)
        configure([primary, replica], script)
        Player(primary, 2, spectators=False).play(script)
        over = time.time() + 2 * LONGEST_LIFE_MS / 1000
        wait_until(lambda over=over: time.time() > over)

        original = contents(primary, as_replicated)
        catch_up(replica, primary)
        copy = contents(replica, as_replicated)
        require_same(f"seed {seed}", copy, original, ["replica", "primary"])
        # CONFIG SET does not outlast a process, and the form of a HyperLogLog follows a setting.
        settings = {name.replace("-", "_"): value for name, value in script.settings.items()}
        copy = contents(primary.restart(kill=True, **settings), as_replicated)
        require_same(f"seed {seed}", copy, original, ["restarted", "primary"])
