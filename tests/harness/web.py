"""A server's HTTP port."""

import http.client
import ssl
from collections.abc import Mapping
from dataclasses import dataclass

from .ports import HTTP_DISTANCE
from .server import Server


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str


def http_port(server: Server) -> int:
    return int(str(server.settings.get("http_port") or server.port + HTTP_DISTANCE))


def fetch(
    server: Server,
    path: str,
    headers: Mapping[str, str] | None = None,
    tls: ssl.SSLContext | None = None,
) -> Answer:
    address = (server.host, http_port(server))
    if tls:
        connection: http.client.HTTPConnection = http.client.HTTPSConnection(
            *address, timeout=60, context=tls
        )
    else:
        connection = http.client.HTTPConnection(*address, timeout=60)
    try:
        connection.request("GET", path, headers=dict(headers or {}))
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


def parse_samples(text: str) -> dict[str, float]:
    """Prometheus's text format, by name and labels as they are written."""
    lines = (line.rpartition(" ") for line in text.splitlines() if line and line[0] != "#")
    return {series: float(value) for series, _, value in lines}


def metrics(server: Server) -> dict[str, float]:
    answer = fetch(server, "/metrics")
    assert answer.status == 200, answer
    return parse_samples(answer.text)


def is_ready(server: Server) -> bool:
    return fetch(server, "/readyz").status == 200
