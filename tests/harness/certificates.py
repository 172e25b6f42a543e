"""A certificate authority for one test."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from .programs import run

NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")


@dataclass
class Identity:
    """A certificate and its key, and the authorities that their owner trusts."""

    certificate: Path
    key: Path
    trusted: Path

    def settings(self) -> dict[str, object]:
        return {
            "tls_cert_file": self.certificate,
            "tls_key_file": self.key,
            "tls_ca_cert_file": self.trusted,
        }

    def context(self, *, anonymous: bool = False) -> ssl.SSLContext:
        """For a client, which shows no certificate if it is `anonymous`."""
        context = ssl.create_default_context(cafile=self.trusted)
        if not anonymous:
            context.load_cert_chain(self.certificate, self.key)
        return context

    def der(self) -> bytes:
        return ssl.PEM_cert_to_DER_cert(self.certificate.read_text())


class Authority:
    def __init__(self, folder: Path, name: str = "authority") -> None:
        self._folder = folder / name
        self._folder.mkdir()
        self.certificate = self._folder / "ca.crt"
        self._key = self._folder / "ca.key"
        files = ("-out", self.certificate, "-keyout", self._key)
        run("openssl", "req", "-x509", *NEW_KEY, "-subj", f"/CN={name}", *files,
            "-addext", "keyUsage=critical,keyCertSign")  # fmt: skip

    def issue(self, name: str, names: str = "IP:127.0.0.1", days: int = 30) -> Identity:
        certificate, key = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        run("openssl", "req", "-x509", *NEW_KEY, "-subj", f"/CN={name}", "-days", days,
            "-CA", self.certificate, "-CAkey", self._key, "-out", certificate, "-keyout", key,
            "-addext", "basicConstraints=CA:FALSE",
            "-addext", f"subjectAltName={names}")  # fmt: skip
        return Identity(certificate, key, self.certificate)
