"""Remakes docs/images/status-page.png from a real cluster. Run it with `python -m`."""

import tempfile
import time
from pathlib import Path

from tests.harness import PICKET, ROOT, Lab, wait_until
from tests.harness.browser import Browser
from tests.harness.web import http_port


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab, Browser(lab) as browser:
        cluster = lab.cluster(3, node={"move_rate_limit": "16kb"})
        load = ["-t", "set", "-d", 200, "-r", 50_000, "-c", 2, "-P", 200, "-n", 10**9]
        writer = lab.background("redis-benchmark", "-p", cluster.proxy.port, *load)
        time.sleep(45)
        cluster.admin("failover", "shard0")
        time.sleep(45)
        cluster.primary("shard1").kill()
        move = ["--slots", "13500-15499", "--to", "shard0"]
        lab.background(PICKET, "move", *move, "--sentinels", cluster.sentinel_addresses)
        time.sleep(30)
        browser.open(f"http://127.0.0.1:{http_port(cluster.sentinels[0])}/")
        wait_until(lambda: "still to move" in browser.text("#moves"))
        browser.screenshot(ROOT / "docs/images/status-page.png")
        writer.kill()


if __name__ == "__main__":
    main()
