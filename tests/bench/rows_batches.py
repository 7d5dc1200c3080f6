"""Batches of look-ups, packed batches, and a table's column through primectl."""

import subprocess
import time
from array import array
from collections.abc import Iterator, Sequence

from bench.programs import BenchError, expect_equal, find, timed
from bench.results import Result
from bench.rows_numbers import SAMPLE, factor, lines_of
from bench.session import Row, Session, short
from support.daemon import clean_environment

COUNTED_ROWS = 12  # that primecount repeats


def packed(numbers: Sequence[int]) -> bytes:
    return array("Q", numbers).tobytes()


def post(session: Session, result: Result, path: str, body: bytes) -> bytes:
    """Times the request, and returns its reply."""
    service = session.service()
    sent, received = session.scratch / "batch", session.scratch / "reply"
    sent.write_bytes(body)
    service.curl(path, sent, received)
    result.ours = session.median(lambda: service.curl(path, sent)[0])
    return received.read_bytes()


def check_counts(verb: str, numbers: Sequence[int], answers: Sequence[int]) -> str:
    step = len(numbers) // COUNTED_ROWS
    flags = ["--nth-prime"] if verb == "nth" else []
    for n, answer in zip(numbers[::step], answers[::step], strict=True):
        expect_equal(answer, int(timed("primecount", n, *flags)[1]), f"/{verb}/{n} in a batch")
    return f"primecount, on {len(numbers[::step])} of them"


def look_ups(session: Session) -> Iterator[Result]:
    service = session.service()
    limit, count = int(service.status()["limit"]), session.size(10**6, 2000)
    for verb, top in (("nth", service.number(f"/pi/{limit}")), ("pi", limit)):
        numbers = [session.rng.randint(1, top) for _ in range(count)]
        work = f"{count:,} random /{verb} below the limit"
        text = Result(f"batch-{verb}-text", f"{work}, as text", at_most=[0.12])
        binary = Result(f"batch-{verb}-binary", f"{work}, as binary", at_most=[0.03])
        reply = post(session, text, f"/{verb}?format=text", lines_of(numbers))
        answers = [int(word) for word in reply.split()]
        reply = post(session, binary, f"/{verb}?input=binary&format=binary", packed(numbers))
        expect_equal(reply == packed(answers), True, f"binary /{verb} beside text")
        if session.peers:
            text.checked = binary.checked = check_counts(verb, numbers, answers)
        yield from (text, binary)


def packed_tests(session: Session) -> Iterator[Result]:
    numbers = [session.rng.getrandbits(64) for _ in range(session.size(10**6, 2000))]
    work = f"test {len(numbers):,} random 64-bit numbers, as binary"
    result = Result("batch-isprime-binary", work, at_most=[0.02])
    reply = post(session, result, "/isprime?input=binary&format=binary", packed(numbers))
    if session.peers:
        step = max(1, len(numbers) // SAMPLE)
        theirs = bytes(" " not in factors for factors in factor(numbers[::step])[1])
        expect_equal(reply[::step], theirs, "binary /isprime")
        result.checked = f"factor, on {len(theirs):,} of them"
    yield result


def close_counts(session: Session) -> Iterator[Result]:
    x, count = session.near(session.size(10**18, 10**11)), session.size(10**5, 2000)
    numbers = [x + session.rng.randrange(1000 * count) for _ in range(count)]
    sent, received = session.scratch / "batch", session.scratch / "reply"
    sent.write_bytes(lines_of(numbers))
    result = Result("batch-pi-close", f"{count:,} close /pi near {short(x)}, far above the limit")
    result.ours = session.service().curl("/pi?format=text", sent, received)[0]
    if session.peers:
        answers = dict(zip(numbers, map(int, received.read_bytes().split()), strict=True))
        low, high = min(numbers), max(numbers)
        between = session.peer("primesieve", low + 1, high, "--quiet")[1]
        expect_equal(answers[high] - answers[low], between, "the primes between the rows")
        result.checked = "primesieve, between the least and the greatest"
    yield result


def table_column(session: Session) -> Iterator[Result]:
    rows = session.size(10**7, 2000)
    table, output = session.scratch / "table.csv", session.scratch / "reply"
    with table.open("w") as file:
        file.write("id,name,value\n")
        file.writelines(f'{n},"a, b",{n}\n' for n in range(rows))
    command = [find("primectl"), "--url", session.service().url, "isprime", "--column", "value"]
    with table.open("rb") as source, output.open("wb") as sink:
        started = time.perf_counter()
        limited = ["prlimit", f"--data={64 << 20}", *command]
        done = subprocess.run(limited, stdin=source, stdout=sink, env=clean_environment())
    work = f"test a column of {rows:,} CSV rows through primectl, held to 64 MiB"
    result = Result("batch-column", work, time.perf_counter() - started)
    table.unlink()
    if done.returncode != 1:
        raise BenchError(f"primectl gave {done.returncode}")
    if session.peers:
        primes = session.peer("primesieve", rows - 1, "--quiet")[1]
        text = output.read_bytes()
        expect_equal((text.count(b"true"), text.count(b"\n")), (primes, rows), "the column")
        result.checked = "primesieve's count"
    yield result


ROWS = [
    Row("batch-look-ups", "batches", look_ups),
    Row("batch-isprime-binary", "batches", packed_tests),
    Row("batch-pi-close", "batches", close_counts),
    Row("batch-column", "batches", table_column),
]
