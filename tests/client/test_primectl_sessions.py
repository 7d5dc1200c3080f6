"""primectl while things happen around it: terminals, signals, pipes and restarts."""

import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest

from support.commands import primectl, running, succeed
from support.daemon import PATIENCE, ROOT, Daemon, program, wait_until

ENDLESS_LIST = ["primes", "0", "1e11"]


@pytest.fixture
def own_daemon():
    with Daemon("--timeout=1e7") as daemon:
        yield daemon


def start(url, *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
    # Tests started in the background would hand down an ignored SIGINT.
    command = ("env", "--default-signal=INT", program("primectl"), "--url", url, *arguments)
    return running(*command, stdout=stdout, stderr=stderr)


def read_until(descriptor, pattern):
    seen = b""
    while not re.search(pattern, seen):
        assert select.select([descriptor], [], [], PATIENCE)[0], seen
        piece = os.read(descriptor, 4096)
        assert piece, seen
        seen += piece
    return seen


def await_cancellation(daemon):
    wait_until(lambda: "primed_jobs_cancelled_total 1\n" in daemon.get("/metrics").text, "a cancel")


def test_a_terminal_gets_a_bar_and_ctrl_c_cancels_the_job(own_daemon):
    screen, terminal = pty.openpty()
    hi = "1e12" if own_daemon.status()["backend"] == "cpu" else "2e14"
    with start(own_daemon.url, "count", "0", hi, "--method=sieve", stderr=terminal) as process:
        read_until(screen, rb"\r\[[#-]{30}\] +\d+%  \d+:\d\d left")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT
        read_until(screen, rb"\r\x1b\[K$")
        assert process.stdout.read() == b""
    os.close(screen)
    os.close(terminal)
    await_cancellation(own_daemon)


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_gap_search_shows_how_far_it_has_got(own_daemon, form):
    screen, terminal = pty.openpty()
    hi, least = ("1e11", "220") if own_daemon.status()["backend"] == "cpu" else ("2e14", "600")
    search = ("gaps", hi, "--min", least, "--format", form)
    # An unread pipe can fill before the bar is due.
    with start(own_daemon.url, *search, stdout=subprocess.DEVNULL, stderr=terminal):
        read_until(screen, rb"\d+%  \d+:\d\d left")
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(
    "arguments",
    [
        "isprime 7",
        "prev 2",
        "nth 1e9 --verify",
        "pi 1e10 1e11",
        "isprime 7 8",
        "factor 1",
        "factor 360 1 0 x 97",
        "prev 3 2 --json",
        "count 0 1e9 --verify --json",
        "gaps 24 28",
        "primes 0 1e7 --limit 99999 --json",
        "primes 0 1e7 --format binary",
        "sum 1e9 1.2e9",
        "gaps 1e9 1.2e9",
        "primes 1e15 1e15+1e4",
        "random 0 1e18 --seed 1",
    ],
)
def test_asking_for_progress_changes_no_answer(daemon, arguments):
    screen, terminal = pty.openpty()
    with start(daemon.url, *arguments.split(), stderr=terminal) as process:
        output, _ = process.communicate(timeout=PATIENCE)
    os.close(screen)
    os.close(terminal)
    plain = primectl(daemon.url, *arguments.split())
    assert (output, process.returncode) == (plain.stdout, plain.returncode)
    assert plain.stdout or arguments in ("prev 2", "gaps 24 28")


@pytest.mark.parametrize("form", ["text", "json", "binary"])
def test_a_long_list_gets_a_bar_and_holds_little_memory(own_daemon, form):
    screen, terminal = pty.openpty()
    command = [program("primectl"), "--url", own_daemon.url, *ENDLESS_LIST, "--format", form]
    with running(*command, stderr=terminal) as process:
        for _ in range(100):
            assert len(process.stdout.read(1 << 20)) == 1 << 20
        status = Path(f"/proc/{process.pid}/status").read_text()
        assert int(re.findall(r"RssAnon:\s*(\d+) kB", status)[0]) < 50_000
        seen = b""
        while not re.search(rb"\d+%  \d+:\d\d left", seen):
            assert process.stdout.read(1 << 20)
            seen += os.read(screen, 4096) if select.select([screen], [], [], 0)[0] else b""
    os.close(screen)
    os.close(terminal)


def test_a_closed_pipe_ends_it_quietly(own_daemon):
    with start(own_daemon.url, *ENDLESS_LIST) as process:
        assert process.stdout.readline() == b"2\n"
        process.stdout.close()
        assert process.wait(PATIENCE) == -signal.SIGPIPE
        assert process.stderr.read() == b""
    await_cancellation(own_daemon)


def test_a_list_that_the_daemon_does_not_finish_is_an_error(own_daemon):
    with start(own_daemon.url, *ENDLESS_LIST, "--json") as process:
        process.stdout.read(100)
        own_daemon.kill()
        output, complaint = process.communicate(timeout=PATIENCE)
    assert process.returncode == 2
    assert b"cut short" in complaint
    assert output.endswith(b'"')


def test_each_line_is_answered_as_it_comes_and_a_restart_goes_unnoticed(tmp_path):
    url = f"unix:{tmp_path}/socket"
    with start(url, "next", "--retry", str(PATIENCE)) as process:
        for question, answer in [(b"7\n", b"11\n"), (b"97\n", b"101\n")]:
            process.stdin.write(question)
            process.stdin.flush()
            with Daemon(f"--listen={url}"):
                assert read_until(process.stdout.fileno(), b"\n") == answer
        assert process.communicate(timeout=PATIENCE) == (b"", b"")
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["pr"], "prev primes"),
        (["--url", "x", "is"], "isprime"),
        (["--json", "ga"], "gaps"),
        (["--url", ""], ""),
        (["nth", "p"], ""),
        (["count", "--t"], "--token-file --timeout --tuplet --table"),
        (["count", "--tuplet", ""], "2 3 4 5 6"),
        (["st"], "status"),
        (["pi", "--method", ""], "sieve formula"),
        (["pi", "--file", "CMakeL"], "CMakeLists.txt"),
        (["merge", "a.json", "CMakeL"], "CMakeLists.txt"),
        (["pi", "--resume", "do"], "docs"),
        (["pi", "--resume", "READ"], ""),
        (["jo"], "jobs"),
        (["next", "--kind", "s"], "safe sophie-germain"),
    ],
)
def test_bash_completion(words, expected):
    script = """source client/cli/primectl.bash
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _primectl "$1"; echo "${COMPREPLY[*]}" """
    offered = succeed("bash", "-c", script, "bash", program("primectl"), *words, cwd=ROOT)
    assert offered.strip() == expected
