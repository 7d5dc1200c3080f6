"""HTTP itself, above all where libmicrohttpd would go wrong if left to itself."""

import re
import shutil
import socket
import subprocess
import time
from email.utils import parsedate_to_datetime

import pytest

from support.daemon import BACKEND, Daemon, wait_until
from support.faults import ENDLESS_SIEVE, faulty, sieved
from support.wire import ask, problem_of, read_reply, read_to_end, request_bytes, send


def test_a_connection_survives_every_kind_of_reply(daemon):
    paths = [
        "/isprime/7",
        "/nope",
        "/pi/1e6?method=sieve",
        "/primes/0/2e6",
        "/primes/0/9",
        "/nth/0",
    ]
    with daemon.connect() as connection:
        for accept in ["*/*", "text/event-stream"]:
            for path, status in zip(paths, [200, 404, 200, 200, 200, 400], strict=True):
                connection.sendall(request_bytes(path, f"Accept: {accept}"))
                assert read_reply(connection).status == status


def test_pipelined_requests_are_answered_in_order(daemon):
    paths = ["/nth/1", "/nth/2?method=sieve", "/primes/0/2e6", *["/nth/3"] * 500]
    data = b"".join(map(request_bytes, paths)) + request_bytes("/nth/4", "Connection: close")
    with send(daemon, data) as connection:
        found = re.findall(rb'"(?:prime|count)":"(\d+)"', read_to_end(connection))
    assert found == [b"2", b"3", b"148933", *[b"5"] * 500, b"7"]


def test_a_kept_response_serves_only_its_own_answer():
    with Daemon("--backend=cpu", "--threads=1") as daemon:
        data = b"".join(request_bytes(f"/pi/{n}") for n in [*range(1000), *range(1000)])
        with send(daemon, data + request_bytes("/healthz", "Connection: close")) as connection:
            found = re.findall(rb'"n":"(\d+)"', read_to_end(connection))
        assert list(map(int, found)) == [*range(1000), *range(1000)]

        paths = ["/isprime/7?format=text", "/isprime/2^61-1?format=text"] * 2
        replies = [daemon.get(path) for path in paths]
        assert [reply.headers["Primed-Source"] for reply in replies] == ["cache", "test"] * 2
        assert daemon.post("/isprime?format=text", b"7").headers["Cache-Control"] == "no-store"
        (date,) = replies[0].headers.get_all("Date")
        wait_until(lambda: daemon.get(paths[0]).headers["Date"] != date, "the date to move")


@pytest.mark.parametrize("count", [128, 256])
def test_a_full_batch_of_ready_sockets_does_not_stall(count):
    with Daemon("--backend=cpu", "--threads=1") as daemon:
        connections = [daemon.connect() for _ in range(count)]
        wait_until(lambda: daemon.status()["http"]["connections"] == count + 1, "all to be open")
        daemon.freeze()
        for connection in connections:
            connection.sendall(request_bytes("/nth/4?format=text"))
        daemon.thaw()
        for connection in connections:
            with connection:
                assert read_reply(connection).text == "7\n"


def test_the_target_is_read_as_it_was_sent(daemon):
    assert problem_of(daemon.get("/isprime/12%0034")) == (400, "invalid_number")
    assert daemon.get("/nth/1?after=1e9+7").json()["prime"] == "1000000009"
    assert daemon.get("http://localhost/nth/4?format=text").text == "7\n"


def test_head_of_a_stream_sends_no_body(daemon):
    with send(daemon, request_bytes("/primes/0/1e9", method="HEAD")) as connection:
        headers, body = read_to_end(connection).split(b"\r\n\r\n", 1)
    assert headers.startswith(b"HTTP/1.1 200") and b"Content-Length" not in headers
    assert body == b""


@pytest.mark.parametrize(
    ("version", "header"),
    [("1.0", "X: y"), ("1.0", "Connection: keep-alive"), ("1.1", "Connection: close")],
)
def test_a_stream_is_framed_for_its_client(daemon, version, header):
    path = "/primes/0/1e7?format=text"
    with ask(daemon, path, header, version=version) as connection:
        assert read_reply(connection).body == daemon.get(path).body


def test_a_half_closed_client_still_gets_a_quick_answer(daemon):
    with ask(daemon, "/nth/4?format=text") as connection:
        connection.shutdown(socket.SHUT_WR)
        assert read_reply(connection).text == "7\n"


def test_a_get_may_not_have_a_body(daemon):
    assert problem_of(daemon.request("GET", "/nth/4", b"7")) == (400, "invalid_request")


def test_long_urls_and_headers_are_refused(daemon):
    assert daemon.get("/?".ljust(2048, "x"), {"Cookie": "a=" + "x" * 5000}).status == 200
    assert daemon.get("/?".ljust(4096, "x")).status == 200
    for path in ["/?".ljust(4097, "x"), "/nth/4?" + "&" * 1000]:
        assert problem_of(daemon.get(path)) == (414, "too_large")
    for headers in [{"Cookie": "a=" + "x" * 7950}, {f"X{n}": "" for n in range(101)}]:
        assert problem_of(daemon.get("/nth/4", headers)) == (431, "too_large")
    for path, header, status in [("/" + "7" * 20480, "X: y", 414), ("/", "X: " + "y" * 81920, 431)]:
        with ask(daemon, path, header) as connection:
            assert connection.recv(12) == b"HTTP/1.1 %d" % status


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_a_raw_refusal_has_a_date_and_no_body_for_head(method):
    requests = {
        414: request_bytes("/" + "7" * 6000, method=method),
        431: request_bytes("/nth/4", "X: " + "y" * 7500, method=method),
        400: request_bytes("/nth/x", "Content-Length: 1", method=method),
    }

    def check(connection, status):
        with connection:
            head, body = read_to_end(connection).split(b"\r\n\r\n", 1)
        assert head.startswith(b"HTTP/1.1 %d" % status) and (body == b"") == (method == "HEAD")
        date = parsedate_to_datetime(re.search(rb"\r\nDate: ([^\r]+)", head)[1].decode())
        assert abs(date.timestamp() - time.time()) < 100

    with Daemon("--backend=cpu") as daemon:
        for status, data in requests.items():
            check(send(daemon, data), status)
    with faulty(ENDLESS_SIEVE, "--max-connections=1", "--threads=1") as daemon:
        daemon.freeze()
        busy = ask(daemon, sieved())
        refused = send(daemon, request_bytes("/nth/4", method=method))
        daemon.thaw()
        with busy:
            check(refused, 503)


@pytest.mark.parametrize("encoding", ["xz", "gzip", "compress", "identity, br", "nonsense"])
def test_every_encoding_but_identity_is_refused(daemon, encoding):
    reply = daemon.post("/isprime", b"7", {"Content-Encoding": encoding})
    assert problem_of(reply) == (400, "invalid_request") and "Content-Encoding" in reply.text
    assert daemon.post("/isprime", b"7", {"Content-Encoding": "Identity"}).status == 200


def test_status_describes_the_daemon(daemon):
    status = daemon.status()
    assert (status["backend"], status["ready"]) == (BACKEND, True)
    assert int(status["limit"]) >= 10**8 and status["longest_launch_ms"] > 0
    assert status["version"] and status["device"]
    assert status["memory"]["resident_bytes"] >= 10**8 / 30
    assert 0 < status["cache"]["used_bytes"] <= status["cache"]["capacity_bytes"]


def test_metrics_add_up_over_the_loops():
    with Daemon("--backend=cpu", "--threads=4") as daemon:
        for path in ["/isprime/7"] * 9 + ["/isprime/x", "/nope", "/pi/1e6?method=sieve"]:
            daemon.get(path)
        lines = [
            'primed_requests_total{route="isprime",code="ok"} 9',
            'primed_requests_total{route="isprime",code="invalid_number"} 1',
            'primed_requests_total{route="nth",code="backend_failed"} 0',
            'primed_requests_total{route="none",code="not_found"} 1',
            'primed_request_duration_seconds_count{route="isprime",source="cache"} 9',
            'primed_request_duration_seconds_bucket{route="pi",source="sieve",le="+Inf"} 1',
            "primed_jobs_finished_total 1",
        ]
        wait_until(lambda: set(lines) <= set(daemon.get("/metrics").text.split("\n")), "the counts")


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")
def test_metrics_pass_promtool(daemon):
    daemon.get("/isprime/7")
    subprocess.run(["promtool", "check", "metrics"], input=daemon.get("/metrics").body, check=True)
