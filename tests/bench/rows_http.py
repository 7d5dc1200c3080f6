"""Request rates and latency, and the cost of the client library."""

import contextlib
import json
import select
import socket
import statistics
import time
from collections.abc import Iterator
from functools import partial

from bench.load import Load, nginx, wrk
from bench.programs import BenchError, expect_equal, timed
from bench.results import Result, quantity
from bench.session import Row, Session

CACHED = {"isprime": ("/isprime/1000003", "true\n"), "nth": ("/nth/100000", "1299709\n")}


def press(session: Session, url: str, server_threads: int, *script_arguments: int) -> Load:
    """Gives wrk up to four threads for each of the server's, as far as there are cores."""
    threads = max(1, min(4 * server_threads, session.threads - server_threads))
    connections = max(64, 32 * server_threads)
    return wrk(url, threads, connections, 1, *script_arguments)


def describe(loads: list[Load]) -> str:
    rates = ", ".join(f"{load.rate:,.0f}" for load in loads)
    busy = max(load.generator_busy for load in loads)
    warning = ", so it may have set the rate" if busy > 0.9 else ""
    return f"runs: {rates}; wrk was {busy:.0%} busy{warning}"


def cached(threads: int, targets: list[float], session: Session) -> Iterator[Result]:
    service = session.service(threads=threads)
    for path, answer in CACHED.values():
        expect_equal(session.ask(service, path, "cache")[1], answer, path)
    ours: dict[str, list[Load]] = {name: [] for name in CACHED}
    theirs = []
    # Many short turns, because a shared host's speed drifts by more than the servers differ.
    for _ in range(session.size(5, 1)):
        for index, (name, (path, _)) in enumerate(CACHED.items()):
            ours[name].append(press(session, service.url + path, threads))
            if session.peers and index == 0:
                with nginx(session.scratch) as url:
                    theirs.append(press(session, url + path, 1))
    for name, loads in ours.items():
        yield Result(
            f"{name}-{threads}t",
            f"cached /{name}, {threads} thread{'s' * (threads > 1)}",
            statistics.median(load.rate for load in loads),
            unit="req/s",
            peer="nginx, 1 thread",
            theirs=statistics.median(load.rate for load in theirs) if theirs else None,
            at_least=targets,
            checked="known values",
            note=describe(loads) + (f". nginx's {describe(theirs)}" if theirs else ""),
        )


def random_nth(session: Session) -> Iterator[Result]:
    service = session.service(threads=1)
    most = service.number(f"/pi/{service.status()['limit']}")
    # /nth/0 is an error, so the row fails if the script does not replace it.
    loads = [
        press(session, f"{service.url}/nth/0", 1, session.rng.getrandbits(30), most)
        for _ in range(session.size(5, 1))
    ]
    rate = statistics.median(load.rate for load in loads)
    work = "/nth at random over the resident range, 1 thread"
    result = Result("nth-random", work, rate, "req/s", at_least=[40000])
    result.note = f"n up to {most}; {describe(loads)}"
    if session.peers:
        for n in (session.rng.randint(1, most) for _ in range(5)):
            theirs = int(timed("primecount", n, "--nth-prime")[1])
            expect_equal(service.number(f"/nth/{n}"), theirs, f"nth({n})")
        result.checked = "primecount, on 5 more"
    yield result


def latency_under_job(session: Session) -> Iterator[Result]:
    service = session.service()
    hi = 10**14 if service.status()["backend"] == "cuda" else 10**11 * session.threads
    url = service.url + CACHED["isprime"][0]
    idle = wrk(url, 1, 4, session.size(2, 1)).p99_seconds
    path = f"/count/0/{hi}?method=sieve"
    with socket.create_connection(("127.0.0.1", service.port)) as job:
        job.sendall(f"GET {path} HTTP/1.1\r\nHost: bench\r\n\r\n".encode())
        loaded = wrk(url, 1, 4, session.size(2, 1)).p99_seconds
        if select.select([job], [], [], 0)[0]:
            raise BenchError(f"the long job ended too soon: {job.recv(1000)!r}")
    work = "p99 of cached /isprime while a long job runs"
    yield Result("p99", work, loaded, peer="idle", theirs=idle, at_least=[0.5])

    status = service.ask("GET", path, {"Prefer": "respond-async"})
    expect_equal(status, 202, "the status of a detached job")
    loaded = wrk(url, 1, 4, session.size(2, 1)).p99_seconds
    # A poll gives 202 only while the job is at work.
    status = service.ask("GET", path, {"Prefer": "respond-async"})
    expect_equal((status, service.ask("DELETE", path, {})), (202, 204), "a poll and a cancel")
    work = "p99 of cached /isprime beside a detached job"
    yield Result("p99-detached", work, loaded, peer="idle", theirs=idle, at_least=[0.5])


def short_job_among_long(session: Session) -> Iterator[Result]:
    service = session.service()
    on_gpu = service.status()["backend"] == "cuda"
    # More cores need more work, or the long jobs end while they are being counted.
    quick = 10**11 if on_gpu else 5 * 10**7 * max(session.threads, 2)
    width = session.size(15 * 10**11 if on_gpu else 3 * 10**8 * session.threads, quick)
    path = f"/count/0/{session.near(width)}?method=sieve"
    idle, answer = session.ask(service, path)
    with contextlib.ExitStack() as stack:
        for index in range(200):
            job = stack.enter_context(socket.create_connection(("127.0.0.1", service.port)))
            target = f"/count/0/{100 * width + index}?method=sieve"
            job.sendall(f"GET {target} HTTP/1.1\r\nHost: bench\r\n\r\n".encode())
        # The daemon takes them in on other threads, so the short one could overtake them.
        deadline = time.monotonic() + 30
        while service.status()["queue"]["jobs"] < 198 and time.monotonic() < deadline:
            time.sleep(0.01)
        loaded, same = session.ask(service, path)
        expect_equal(same, answer, path)
        if (jobs := service.status()["queue"]["jobs"]) < 190:
            raise BenchError(f"only {jobs} of the long jobs were still there")
    work = "a short count beside 200 that are 100 times longer"
    yield Result("short-job", work, loaded, peer="idle", theirs=idle, at_least=[1 / 3])


def client_library(session: Session) -> Iterator[Result]:
    service = session.service()
    hi = session.size(4 * 10**9, 10**7)
    figures = json.loads(timed("bench_client", service.url, hi)[1])
    call, bare = figures["call_microseconds"] / 1e6, figures["bare_curl_microseconds"] / 1e6
    yield Result(
        "client-call",
        "time of a libprimed call over that of a bare libcurl request",
        call / bare,
        unit="×",
        at_most=[1.5],
        note=f"{quantity(call, 's')} and {quantity(bare, 's')}",
    )
    rate = figures["iterator_primes_per_second"] / 1e6
    result = Result("client-iterator", "libprimed's iterator", rate, "M primes/s", at_least=[50])
    if session.peers:
        expect_equal(figures["iterator_primes"], int(timed("primecount", hi)[1]), "primes iterated")
        result.checked = "count: primecount"
    yield result


DEFAULT_DAEMON_ROWS = [
    Row("p99", "http", latency_under_job, needs_gpu=False),
    Row("short-job", "http", short_job_among_long, needs_gpu=False),
    Row("client", "client", client_library, needs_gpu=False),
]
OWN_DAEMON_ROWS = [
    Row("cached-1t", "http", partial(cached, 1, [0.9, 1]), needs_gpu=False),
    Row("nth-random", "http", random_nth),
    Row("cached-8t", "http", partial(cached, 8, [6])),
]
