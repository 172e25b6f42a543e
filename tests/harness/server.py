"""Processes that a test can start, stop, freeze and wipe, and that notice their own crashes."""

import re
import shutil
import signal
import ssl
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import redis

from .programs import PICKET, environment, peer_program
from .resp import Connection, ReplyError, Word, parse_info
from .waiting import PATIENCE, wait_until

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")
DELIBERATE_ENDS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)


class Process:
    """A background program whose output goes to a log that lasts across its restarts."""

    def __init__(self, name: str, folder: Path, arguments: Sequence[object] = ()) -> None:
        self.name = name
        self.log_path = folder / f"{name}.log"
        self.arguments = list(arguments)
        self.launcher: list[str] = []
        """Words to put before the command, such as `taskset -c 0` or `ip netns exec NAME`."""
        self.env: dict[str, str] = {}
        self._folder = folder
        self._child: subprocess.Popen[bytes] | None = None
        self.paused = False
        self._crashes: list[str] = []

    def __repr__(self) -> str:
        return self.name

    def command(self) -> list[object]:
        return self.arguments

    @property
    def pid(self) -> int:
        assert self._child, f"{self} is not started"
        return self._child.pid

    @property
    def running(self) -> bool:
        """Alive, and not paused."""
        return self._child is not None and self._child.poll() is None and not self.paused

    def spawn(self) -> Self:
        assert not self._child or self._child.poll() is not None, f"{self} is already started"
        self.kill()
        # The child dies with the thread that made it, so an interrupted run leaves nothing behind.
        on_main_thread = threading.current_thread() is threading.main_thread()
        guard = ["setpriv", "--pdeathsig", "KILL"] if on_main_thread else []
        with self.log_path.open("ab") as log:
            self._child = subprocess.Popen(
                [*guard, *self.launcher, *map(str, self.command())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._folder,
                env=environment(self.env),
            )
        return self

    def signal(self, number: int) -> None:
        assert self._child, f"{self} is not started"
        self._child.send_signal(number)

    def pause(self) -> None:
        """Freezes the process, with its sockets open."""
        self.signal(signal.SIGSTOP)
        stat = Path(f"/proc/{self.pid}/stat")
        wait_until(lambda: stat.read_text().rpartition(") ")[2][0] == "T", f"{self} to freeze")
        self.paused = True

    def resume(self) -> None:
        self.signal(signal.SIGCONT)
        self.paused = False

    def wait_exit(self, timeout: float = PATIENCE) -> int:
        """Waits for an end that the test expects, and returns the exit status."""
        assert self._child, f"{self} is not started"
        status = self._child.wait(timeout)
        self._child, self.paused = None, False
        if status < 0 and -status not in DELIBERATE_ENDS:
            self._crashes.append(f"{self} died of {signal.Signals(-status).name}")
        return status

    def stop(self) -> None:
        """Sends SIGTERM, and requires a clean exit."""
        self.signal(signal.SIGTERM)
        self.resume()
        status = self.wait_exit()
        assert status == 0, f"{self} ended with {status} on SIGTERM:\n{self.log_tail()}"

    def kill(self) -> None:
        if self._child:
            self._child.kill()
            if (status := self.wait_exit()) > 0:
                self._crashes.append(f"{self} had exited with status {status}")

    def log(self) -> str:
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def log_tail(self, lines: int = 40) -> str:
        return "\n".join(self.log().splitlines()[-lines:])

    def problems(self) -> list[str]:
        reported = SANITIZER_REPORT.search(self.log())
        return self._crashes + ([f"{self} has a sanitizer report"] if reported else [])


def as_flags(settings: dict[str, object]) -> list[str]:
    """Underscores become hyphens, booleans yes and no, a list several words; None is left out."""
    flags = []
    for name, value in settings.items():
        if value is None:
            continue
        if isinstance(value, bool):
            value = "yes" if value else "no"
        words = value if isinstance(value, list | tuple) else [value]
        flags += ["--" + name.replace("_", "-"), *map(str, words)]
    return flags


class Server(Process):
    """A process that speaks RESP. `settings` and `config_file` apply from its next start."""

    def __init__(
        self, name: str, folder: Path, program: Sequence[object], settings: dict[str, object]
    ) -> None:
        super().__init__(name, folder, program)
        self.config_file: Path | None = None
        self.tls: ssl.SSLContext | None = None
        """How the test connects, if the server speaks only TLS."""
        self.settings: dict[str, object] = {"bind": "127.0.0.1", "dir": folder / name} | settings
        self.dir.mkdir(parents=True, exist_ok=True)

    def __repr__(self) -> str:
        return f"{self.name} ({self.address})"

    @property
    def host(self) -> str:
        first = str(self.settings["bind"]).split()[0]
        return first if re.fullmatch(r"[1-9][\d.]+", first) else "127.0.0.1"

    @property
    def port(self) -> int:
        return int(str(self.settings["port"] or self.settings["tls_port"]))

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def dir(self) -> Path:
        return Path(str(self.settings["dir"]))

    def command(self) -> list[object]:
        file = [self.config_file] if self.config_file else []
        return [*self.arguments, *file, *as_flags(self.settings)]

    def start(self, **settings: object) -> Self:
        """Returns once the server answers and has loaded its data. spawn() does not wait."""
        self.settings |= settings
        return self.spawn().wait_ready()

    def restart(self, *, kill: bool = False, **settings: object) -> Self:
        if kill or not self.running:
            self.kill()
        else:
            self.stop()
        return self.start(**settings)

    def wipe(self) -> None:
        """Kills the server and empties its data folder."""
        self.kill()
        shutil.rmtree(self.dir)
        self.dir.mkdir()

    def wait_ready(self) -> Self:
        def answers() -> bool:
            assert self.running, f"{self} ended at start-up:\n{self.log_tail()}"
            with Connection(self.port, self.host, tls=self.tls) as connection:
                connection.send("PING")
                reply = connection.read()
            return not (isinstance(reply, ReplyError) and str(reply).startswith("LOADING"))

        wait_until(answers, f"{self} to answer")
        return self

    def connect(self, **options: Any) -> Connection:
        file = self.settings.get("requirepass_file")
        password = Path(str(file)).read_text().strip() if file else self.settings.get("requirepass")
        options.setdefault("password", password)
        options.setdefault("tls", self.tls)
        return Connection(self.port, self.host, **options)

    def call(self, *words: Word) -> Any:
        """Runs one command on a connection of its own."""
        with self.connect() as connection:
            return connection.call(*words)

    def info(self, *sections: str) -> dict[str, Any]:
        return parse_info(self.call("INFO", *sections))

    def redis(self, **options: Any) -> redis.Redis:
        """A redis-py client that decodes replies."""
        usual: dict[str, Any] = {
            "decode_responses": True,
            "socket_timeout": PATIENCE,
            "password": self.settings.get("requirepass"),
        }
        return redis.Redis(self.host, self.port, **usual | options)


class Node(Server):
    def __init__(self, name: str, folder: Path, settings: dict[str, object]) -> None:
        super().__init__(name, folder, [PICKET, "node"], settings)

    @property
    def shard(self) -> str:
        return str(self.settings["shard"])


class Sentinel(Server):
    def __init__(self, name: str, folder: Path, settings: dict[str, object]) -> None:
        super().__init__(name, folder, [PICKET, "sentinel"], settings)


class Proxy(Server):
    def __init__(self, name: str, folder: Path, settings: dict[str, object]) -> None:
        super().__init__(name, folder, [PICKET, "proxy"], settings)


class Peer(Server):
    """A real Redis or Valkey, without snapshots unless `save` is given."""

    def __init__(self, name: str, folder: Path, kind: str, settings: dict[str, object]) -> None:
        super().__init__(name, folder, [peer_program(kind)], {"save": ""} | settings)
