"""Runs other programs for a test, and shows what they printed when they fail."""

import os
import pty
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from support.daemon import PATIENCE, clean_environment, program

BUILD_PATIENCE = 10 * PATIENCE


def succeed(
    *command: str | Path, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> str:
    """The standard output of a command that must exit 0."""
    done = subprocess.run(
        command,
        env=clean_environment(env),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=BUILD_PATIENCE,
    )
    assert done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def primectl(
    url: str, *arguments: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        [program("primectl"), *arguments],
        env=clean_environment({"PRIMED_URL": url, **(env or {})}),
        input=stdin,
        capture_output=True,
        timeout=PATIENCE,
    )


@contextmanager
def running(
    *command: str | Path,
    stdout: int = subprocess.PIPE,
    stderr: int | None = None,
    pass_fds: tuple[int, ...] = (),
) -> Iterator[subprocess.Popen[bytes]]:
    """A process with pipes for input and output, which is killed at the end if it still runs."""
    with subprocess.Popen(
        command,
        env=clean_environment(),
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        pass_fds=pass_fds,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def beside_a_terminal(url: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    """primectl with a terminal for its standard error, where it would show a bar."""
    screen, terminal = pty.openpty()
    with running(program("primectl"), "--url", url, *arguments, stderr=terminal) as process:
        output, _ = process.communicate(timeout=PATIENCE)
    os.write(terminal, b"\n")  # so that there is something to read
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    return subprocess.CompletedProcess(arguments, process.returncode, output, shown)
