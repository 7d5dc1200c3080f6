"""Starts the real daemon on a free port, asks it things, and checks that it stops cleanly."""

import http.client
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("PRIMED_BUILD", "build")
BACKEND = os.environ.get("PRIMED_TEST_BACKEND", "cpu")
PATIENCE = 120.0  # seconds: a guard against hangs, never a measurement

T = TypeVar("T")


def program(name: str) -> str:
    """The program in the build folder, or else its bare name, for PATH to find."""
    return str(BUILD / name) if (BUILD / name).is_file() else name


def wait_until(condition: Callable[[], T | None], what: str) -> T:
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return result


def clean_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's environment, without the settings that would reach a daemon."""
    dropped = ("PRIMED_", "LISTEN_", "NOTIFY_SOCKET", "WATCHDOG_", "JOURNAL_STREAM")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    # A daemon that cannot stop in time exits without joining its threads, on purpose.
    kept["TSAN_OPTIONS"] = kept.get("TSAN_OPTIONS", "") + " report_thread_leaks=0"
    return {**kept, **(extra or {})}


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @classmethod
    def read(cls, response: http.client.HTTPResponse) -> "Reply":
        return cls(response.status, response.headers, response.read())

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)


class Daemon:
    """A running daemon; as a context manager, one that must exit 0 when it is stopped.

    It listens on a free port, on the back end under test, with two threads and a limit of 1e8.
    `flags` come last, so they override all of that. `wrapper` goes before the program.
    """

    def __init__(
        self,
        *flags: str,
        env: Mapping[str, str] | None = None,
        executable: str = "primed",
        wrapper: Sequence[str] = (),
        pass_fds: Sequence[int] = (),
        wait_ready: bool = True,
        limit: str | None = "1e8",
    ) -> None:
        defaults = ["--listen=127.0.0.1:0", f"--backend={BACKEND}", "--threads=2"]
        defaults += [f"--limit={limit}"] if limit else []
        self._log = tempfile.TemporaryFile("ab+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*wrapper, program(executable), *defaults, *flags],
            stdin=subprocess.DEVNULL,
            stderr=self._log,
            env=clean_environment(env),
            pass_fds=pass_fds,
        )
        try:
            self.url = self.await_log(r"listening on (\S+)")[1]  # http://HOST:PORT or unix:PATH
            if wait_ready:
                self.await_log("ready in")
        except BaseException:
            self.kill()
            raise

    @property
    def port(self) -> int:
        return int(self.url.rsplit(":", 1)[1])

    @property
    def log(self) -> str:
        return os.pread(self._log.fileno(), 1 << 22, 0).decode(errors="replace")

    def await_log(self, pattern: str) -> re.Match[str]:
        def look() -> re.Match[str] | None:
            status = self.process.poll()
            found = re.search(pattern, self.log)
            if status is not None and not found:
                raise RuntimeError(f"the daemon exited with {status}:\n{self.log}")
            return found

        return wait_until(look, f"'{pattern}' in the log")

    def connect(self) -> socket.socket:
        if not self.url.startswith("unix:"):
            host = self.url.removeprefix("http://").rsplit(":", 1)[0].strip("[]")
            return socket.create_connection((host, self.port), PATIENCE)
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(PATIENCE)
        connection.connect(self.url.removeprefix("unix:"))
        return connection

    def request(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        connection = http.client.HTTPConnection("localhost")
        connection.sock = self.connect()
        try:
            connection.request(method, path, body, dict(headers or {}))
            return Reply.read(connection.getresponse())
        finally:
            connection.close()

    def get(self, path: str, headers: Mapping[str, str] | None = None) -> Reply:
        return self.request("GET", path, None, headers)

    def post(self, path: str, body: bytes, headers: Mapping[str, str] | None = None) -> Reply:
        return self.request("POST", path, body, headers)

    def status(self) -> Any:
        return self.get("/status").json()

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def stop(self, signal_number: int = signal.SIGTERM) -> int:
        """Returns the exit status."""
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        """A test that has already waited for the process judges its status itself."""
        judged = self.process.returncode is not None
        status = self.stop()
        log = self.log
        self._log.close()
        if failure is not None:
            print(log)
        elif (status != 0 and not judged) or "Sanitizer" in log:
            raise AssertionError(f"the daemon exited with {status}:\n{log}")
