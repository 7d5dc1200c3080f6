"""Counts at height, and numbers past 2^64: beside primesieve where it can go, else PARI/GP."""

import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any

from bench.programs import expect_equal, timed
from bench.results import Result, quantity
from bench.rows_numbers import lines_of, transfer
from bench.rows_sieve import race_count
from bench.session import Row, Session, short
from support import pari

PARI = "PARI/GP"


def time_pari(session: Session, function: str, inputs: str) -> tuple[float, list[Any]]:
    """Applies a function on all cores. Starting gp and making the inputs are not timed."""
    milliseconds, values = pari.evaluate(
        f"default(nbthreads, {session.threads}); my(inputs = {inputs}, started = getwalltime());"
        f"my(values = parapply({function}, inputs)); [getwalltime() - started, values]"
    )
    return max(milliseconds, 1) / 1000, values


def high_count(label: str, height: int, target: float, session: Session) -> Iterator[Result]:
    service = session.service()
    height, width = session.size(height, height // 10**6), session.size(10**12, 10**8)
    work = f"count {short(width)} from {short(height)}"
    result = Result(f"wide-count-{label}", work, at_most=[target])
    lo = session.near(height)
    path = f"/count/{lo}/{lo + width}?method="
    result.ours, answer = session.ask(service, f"{path}sieve", "sieve")
    result.note = f"{path}sieve = {answer.strip()}"
    expect_equal(answer, service.get(f"{path}formula").text, f"{path}sieve, against the formula")

    # Each thread of primesieve first spends seconds on the sieving primes, and that must not be
    # multiplied. So its time for the whole lies on a line through its times for 1% and 3%.
    brief, long = (
        race_count(session, service, Result(f"wide-window-{label}", ""), height, width // 100 * k)
        for k in (1, 3)
    )
    if brief.theirs and long.theirs:
        result.theirs = long.theirs + max(long.theirs - brief.theirs, 0) * (100 - 3) / (3 - 1)
        result.peer = "primesieve (extrapolated)"
        result.checked = "primed's formula; primesieve, on 4% as much"
        result.note += f"; primesieve: {brief.theirs:.2f} s for 1% and {long.theirs:.2f} s for 3%"
    yield result
    if label == "1.8e19":
        brief.at_most = [0.018]
        yield brief


def race_pari(session: Session, result: Result, lo: int, width: int, method: str) -> Result:
    """PARI has time for the range's end alone. The whole must equal the sum of two parts."""
    service = session.service()
    hi, cut = lo + width - 1, lo + session.rng.randrange(width - 1)
    path = f"/count/{lo}/{hi}{method}"
    result.ours, answer = session.ask(service, path, "sieve" if method else "test")
    result.note = f"{path} = {answer.strip()}"
    parts = (service.number(f"/count/{a}/{b}{method}") for a, b in ((lo, cut), (cut + 1, hi)))
    expect_equal(int(answer), sum(parts), f"{path}, against its two parts")
    if session.peers:
        piece, pieces = session.size(150000, 1500), 4 * session.threads
        start = hi + 1 - piece * pieces
        count = f"a -> my(found = 0); forprime(p = a, a + {piece - 1}, found++); found"
        seconds, counts = time_pari(session, count, str(list(range(start, hi, piece))))
        path = f"/count/{start}/{hi}{method}"
        expect_equal(service.number(path), sum(counts), path)
        share = piece * pieces / width
        result.peer, result.theirs = f"{PARI} (extrapolated)", seconds / share
        result.checked = f"{PARI}, on {share * 100:.2g}% of it"
    return result


def proved_count(session: Session) -> Iterator[Result]:
    height, width = session.size(10**20, 10**14), session.size(10**11, 10**7)
    work = f"count {short(width)} from {short(height)}, proved"
    result = Result("wide-count-1e20", work, at_most=[0.25])
    lo = session.near(height)
    race_pari(session, result, lo, width, "?method=sieve")
    if session.peers and not session.quick:
        session.service().get(f"/count/{lo}/{lo + width // 100}?method=sieve&verify=1")
        result.checked += "; verify=1, on 1%"
    yield result


def probable_count(session: Session) -> Iterator[Result]:
    width = session.size(10**9, 10**6)
    result = Result("wide-count-2^127", f"count {short(width)} from 2^127", at_most=[0.2])
    yield race_pari(session, result, 2**127 + session.rng.getrandbits(100), width, "")


def time_batch(session: Session, result: Result, route: str, count: int) -> tuple[str, list[Any]]:
    """Returns GP's expression for the numbers, and with peers, primed's results."""
    numbers = [session.rng.getrandbits(128) for _ in range(count)]
    body = session.scratch / "batch"
    body.write_bytes(lines_of(numbers))
    results = (transfer(session, result, route, body) or {}).get("results", [])
    if session.peers:
        expect_equal([int(entry["n"]) for entry in results], numbers, "the batch's order")
        result.checked = PARI
    return f'readvec("{body}")', results


def is_prime_batch(session: Session) -> Iterator[Result]:
    count = session.size(500000, 2000)
    result = Result(
        "wide-batch", f"test {count:,} random 128-bit numbers", peer=PARI, at_most=[0.1]
    )
    numbers, results = time_batch(session, result, "/isprime", count)
    if session.peers:
        # In runs of 1,000, since handing a thread one number takes longer than testing it.
        runs = f"(v -> vector(#v / 1000, i, v[1000*i - 999 .. 1000*i]))({numbers})"
        result.theirs, found = time_pari(session, "run -> apply(ispseudoprime, run)", runs)
        theirs = [bool(verdict) for run in found for verdict in run]
        expect_equal([entry["is_prime"] for entry in results], theirs, "is_prime")
    yield result


def factor_batch(session: Session) -> Iterator[Result]:
    count = session.size(10000, 30)
    result = Result(
        "wide-factor-batch", f"factor {count:,} random 128-bit numbers", peer=PARI, at_most=[1]
    )
    numbers, results = time_batch(session, result, "/factor", count)
    if session.peers:
        result.theirs, theirs = time_pari(session, f"n -> {pari.FACTORS}", numbers)
        for entry, factors in zip(results, theirs, strict=True):
            expect_equal(list(map(int, entry["factors"])), factors, f"the factors of {entry['n']}")
    yield result


def worst_semiprime(session: Session) -> Iterator[Result]:
    service, count = session.service(), session.size(100, 2)
    path = f"/random/{2**63}/{2**64 - 1}?count={2 * count}&seed={session.rng.getrandbits(64)}"
    primes = [int(word) for word in service.get(path).text.split()]
    pairs = {p * q: sorted([p, q]) for p, q in zip(primes[::2], primes[1::2], strict=True)}
    timings = []
    for n, factors in pairs.items():
        reply = service.get(f"/factor/{n}")
        expect_equal(list(map(int, reply.text.split())), factors, f"the factors of {n}")
        timings.append(reply.seconds)
    work = f"factor the worst of {count} balanced 128-bit semiprimes"
    result = Result("wide-factor-worst", work, max(timings), peer=PARI, at_most=[0.25])
    result.note = f"one run each; median {quantity(statistics.median(timings), 's')}"
    if session.peers:
        one = "n -> my(t = getwalltime(), f = Vec(factor(n)[, 1])); [getwalltime() - t, f]"
        milliseconds, theirs = zip(*time_pari(session, one, str(list(pairs)))[1], strict=True)
        expect_equal(list(pairs.values()), list(theirs), "the factors")
        result.theirs, result.checked = max(*milliseconds, 1) / 1000, PARI
    yield result


def long_test(session: Session) -> Iterator[Result]:
    service, bits = session.service(), session.size(2048, 512)
    starts = (2 ** (bits - 1) + session.rng.getrandbits(bits - 2) for _ in range(7))
    primes = [service.number(f"/next/{n}") for n in starts]
    replies = [service.get(f"/isprime/{prime}") for prime in primes]
    seconds = statistics.median(reply.seconds for reply in replies)
    result = Result("wide-isprime", f"test a {bits:,}-bit prime", seconds, peer="GMP")
    result.note = f"median of {len(primes)} primes; GMP's is mpz_probab_prime_p, Baillie-PSW alone"
    if session.peers:
        words = timed("bench_gmp", *primes)[1].split()
        expect_equal([reply.text.strip() for reply in replies], words[::2], "is_prime")
        expect_equal(set(words[::2]), {"true"}, "GMP's verdicts on the answers of /next")
        result.theirs, result.checked = statistics.median(map(float, words[1::2])), "GMP"
        result.at_most = [1.2 * result.theirs + 0.001]
    yield result


ROWS = [
    Row("wide-count-1e18", "wide", partial(high_count, "1e18", 10**18, 0.75)),
    Row("wide-count-1.8e19", "wide", partial(high_count, "1.8e19", 18 * 10**18, 1.1)),
    Row("wide-count-1e20", "wide", proved_count),
    Row("wide-count-2^127", "wide", probable_count),
    Row("wide-batch", "wide", is_prime_batch),
    Row("wide-factor-batch", "wide", factor_batch),
    Row("wide-factor-worst", "wide", worst_semiprime),
    Row("wide-isprime", "wide", long_test, needs_gpu=False),
]
