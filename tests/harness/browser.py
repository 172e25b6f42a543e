"""Headless Chromium, through the few WebDriver calls that the tests need."""

import base64
import http.client
import json
from pathlib import Path
from typing import Any, Self

from .lab import Lab
from .waiting import wait_until

CHROMIUM_FLAGS = [
    "--headless=new",
    "--no-sandbox",  # It refuses to run as root otherwise.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--hide-scrollbars",
    "--window-size=1240,1000",
]


class Browser:
    def __init__(self, lab: Lab) -> None:
        self._port = lab.ports.take()
        self._session = ""
        lab.background("chromedriver", f"--port={self._port}")
        wait_until(lambda: self._call("GET", "/status")["ready"], "chromedriver")
        flags = [*CHROMIUM_FLAGS, f"--user-data-dir={lab.folder / 'chromium'}"]
        wanted = {"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}}
        opened = self._call("POST", "/session", {"capabilities": {"alwaysMatch": wanted}})
        self._session = f"/session/{opened['sessionId']}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._call("DELETE", "")

    def open(self, url: str) -> None:
        self._call("POST", "/url", {"url": url})

    def evaluate(self, expression: str) -> Any:
        return self._call("POST", "/execute/sync", {"script": f"return {expression}", "args": []})

    def text(self, selector: str) -> str:
        return str(self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText"))

    def rows(self, selector: str) -> list[list[str]]:
        """The text of each cell in the body of the table inside `selector`."""
        rows = f"[...document.querySelectorAll({json.dumps(selector + ' tbody tr')})]"
        return list(self.evaluate(f"{rows}.map(r => [...r.cells].map(c => c.textContent.trim()))"))

    def errors(self) -> list[str]:
        """What the console has complained of since the last call."""
        return [entry["message"] for entry in self._call("POST", "/se/log", {"type": "browser"})]

    def screenshot(self, path: Path) -> None:
        """Of the whole page."""
        width, height = self.evaluate("[innerWidth, document.body.scrollHeight]")
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1.5}
        options = {"captureBeyondViewport": True, "clip": clip}
        command = {"cmd": "Page.captureScreenshot", "params": options}
        path.write_bytes(base64.b64decode(self._call("POST", "/goog/cdp/execute", command)["data"]))

    def _call(self, method: str, path: str, body: object = None) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=200)
        try:
            connection.request(method, self._session + path, json.dumps(body) if body else None)
            response = connection.getresponse()
            value = json.load(response)["value"]
        finally:
            connection.close()
        assert response.status == 200, value
        return value
