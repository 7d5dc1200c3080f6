"""Random questions about one site, with their right answers.

A site is a window of the number line. One run of primesieve lists its primes and one of primecount
ranks them, and hundreds of questions share that cost. Past 2^64, PARI/GP lists them.
"""

import random
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

from soak import peers
from soak.peers import FIRST_UNPROVED, LAST, LAST_END
from support import pari

PATTERNS: dict[int, list[tuple[int, ...]]] = {
    2: [(0, 2)],
    3: [(0, 2, 6), (0, 4, 6)],
    4: [(0, 2, 6, 8)],
    5: [(0, 2, 6, 8, 12), (0, 4, 6, 10, 12)],
    6: [(0, 4, 6, 10, 12, 16)],
}

WIDE_SEAMS = [2**64, 10**24, FIRST_UNPROVED, 2**96, 2**127, LAST_END]

Fields = dict[str, Any]


@dataclass(frozen=True)
class Scale:
    """How far a run reaches."""

    limit: int  # the daemon's
    window: int  # the widest site
    wide: int  # the widest count
    ranked_top: int  # pi and nth are asked up to here, and around published values if `published`
    afresh_top: int  # method=sieve for pi and nth
    sieved_top: int  # method=sieve and verify=1 for ranges past 2^64
    published: bool


@dataclass
class Question:
    kind: str
    path: str
    expected: Fields | Callable[[Fields], bool]  # fields of the reply; None where one is absent
    body: str | None = None

    def accepts(self, reply: Fields, proven_header: str | None) -> bool:
        probable = any("proven" in part for part in reply.get("results", [reply]))
        if proven_header != ("false" if probable else None):
            return False
        return self.expected(reply) if callable(self.expected) else has(reply, self.expected)


def has(reply: Fields, fields: Fields) -> bool:
    return all(reply.get(name) == value for name, value in fields.items())


def proof(primes: Iterable[int]) -> Fields:
    """The label of an answer that rests on these primes."""
    return {"proven": False if any(p >= FIRST_UNPROVED for p in primes) else None}


def range_proof(hi: int, primes: Iterable[int]) -> Fields:
    """A stream is labelled before its primes are known, so a range may err towards doubt."""
    label = proof(primes)
    return {} if hi >= FIRST_UNPROVED and label["proven"] is None else label


def factorization(factors: list[str]) -> Fields:
    return {"factors": factors} | proof(map(int, factors))


def prime_or_none(prime: int | None) -> Fields:
    return {"code": "no_such_prime"} if prime is None else {"prime": str(prime)} | proof([prime])


class Site:
    """WideSite has what differs past 2^64."""

    def __init__(self, rng: random.Random, centre: int, scale: Scale) -> None:
        self.rng, self.scale = rng, scale
        reach = rng.randint(scale.window // 8, scale.window // 2)
        if centre > LAST:
            reach //= 4  # PARI tests each prime
        self.lo = max(centre - reach, 0)
        self.hi = min(centre + reach, LAST_END if centre > LAST else LAST)
        self.primes = peers.list_primes(self.lo, self.hi)
        self.primes_before: int | None = None
        if scale.published and centre in peers.PUBLISHED_PI:
            self.primes_before = peers.PUBLISHED_PI[centre] - bisect_right(self.primes, centre)
        elif centre <= scale.ranked_top:
            self.primes_before = peers.pi(max(self.lo - 1, 0))
        self.centre, self.reach = centre, reach

    def magnitude(self, most: int) -> int:
        """From 1 to `most`, with every bit length about as likely."""
        return min(int(2 ** self.rng.uniform(0, most.bit_length())), most)

    def number(self) -> int:
        """One whose neighbouring primes are known, often a prime or next to one."""
        n = self.centre + self.rng.choice((-1, 1)) * self.magnitude(self.reach)
        if self.rng.random() < 0.4:
            n = self.rng.choice(self.primes) + self.rng.randint(-1, 1)
        lowest = 0 if self.lo == 0 else self.primes[0] + 1
        return max(lowest, min(n, LAST if self.hi == LAST else self.primes[-1] - 1))

    def span(self) -> tuple[int, int, list[int]]:
        lo = self.number()
        hi = min(lo + self.magnitude(self.hi - self.lo) - 1, self.hi)
        return lo, hi, self.primes[bisect_left(self.primes, lo) : bisect_right(self.primes, hi)]

    def prime_at(self, index: int) -> int | None:
        return self.primes[index] if 0 <= index < len(self.primes) else None

    def single(self, route: str) -> tuple[int, Fields]:
        """An input for a route that takes one number, and the reply's fields."""
        n = self.number()
        through = bisect_right(self.primes, n)
        if route == "isprime":
            is_prime = self.prime_at(through - 1) == n
            return n, {"is_prime": is_prime} | proof([n] * is_prime)
        if route == "next":
            return n, prime_or_none(self.prime_at(through))
        if route == "prev":
            return n, prime_or_none(self.prime_at(bisect_left(self.primes, n) - 1))
        assert self.primes_before is not None
        if route == "pi":
            return n, {"count": str(self.primes_before + through)}
        return self.primes_before + through + 1, prime_or_none(self.prime_at(through))

    def ask_single(self, route: str) -> Question:
        n, fields = self.single(route)
        return Question(route, f"/{route}/{n}", fields)

    def ask_ranked(self) -> Question:
        if self.primes_before is None:
            return self.ask_nth_from()
        question = self.ask_single(self.rng.choice(("pi", "nth")))
        options = ["method=formula", "verify=1"] * (self.centre <= self.scale.ranked_top)
        options += ["method=sieve"] * (self.centre <= self.scale.afresh_top)
        if options and self.rng.random() < 0.06:
            option = self.rng.choice(options)
            question.kind += f"?{option}"
            question.path += f"?{option}"
        return question

    def ask_nth_from(self) -> Question:
        lo, hi, primes = self.span()
        if not primes or lo == 0 or hi == LAST:
            return self.ask_single("next")
        if self.rng.random() < 0.5:
            path = f"/nth/{len(primes)}?after={lo - 1}"
            return Question("nth?after", path, prime_or_none(primes[-1]))
        path = f"/nth/{len(primes)}?before={hi + 1}"
        return Question("nth?before", path, prime_or_none(primes[0]))

    def ask_class_step(self) -> Question:
        n, modulus = self.number(), self.magnitude(2**40)
        residue = self.rng.choice((1, -1)) % modulus
        if self.rng.random() < 0.5:
            route, members = "next", range(n + 1 + (residue - n - 1) % modulus, 2**64, modulus)
        else:
            route, members = "prev", range(n - 1 - (n - 1 - residue) % modulus, 1, -modulus)
        prime = next(filter(peers.is_prime, members), None)
        path = f"/{route}/{n}?mod={modulus}&rem={residue}"
        return Question(f"{route}?mod", path, prime_or_none(prime))

    def select(self, route: str, primes: list[int]) -> tuple[str, list[Any]]:
        """Perhaps a class or a tuplet size: the option, and the items that it leaves."""
        choice = self.rng.random()
        if choice < 0.25:
            modulus = self.magnitude(10**6)
            residue = self.rng.choice([*primes[:50], self.magnitude(10**6)]) % modulus
            return f"mod={modulus}&rem={residue}", [p for p in primes if p % modulus == residue]
        if choice < 0.5 and route != "sum":
            size = self.rng.randint(2, 6)
            span = PATTERNS[size][0][-1]
            ends = enumerate(zip(primes, primes[size - 1 :], strict=False))
            runs = (primes[i : i + size] for i, (first, last) in ends if last - first == span)
            return f"tuplet={size}", [
                run for run in runs if tuple(p - run[0] for p in run) in PATTERNS[size]
            ]
        return "", primes

    def ask_range(self, route: str) -> Question:
        lo, hi, primes = self.span()
        option, items = self.select(route, primes)
        kind = route + ("?" + option.split("=")[0] if option else "")
        fields: Fields = {"sum": str(sum(items))} if route == "sum" else {"count": str(len(items))}
        if route == "primes":
            limit = self.magnitude(2 * len(items) + 1)
            if self.rng.random() < 0.5:
                option += f"&limit={limit}"
                rest, items = items[limit:], items[:limit]
                fields = {"count": str(len(items)), "next": None}
                if rest:
                    fields["next"] = str(rest[0][0] if "tuplet" in option else rest[0])
            fields["primes"] = [list(map(str, i)) if "tuplet" in option else str(i) for i in items]
        fields |= range_proof(hi, (item[-1] if "tuplet" in option else item for item in items))
        return Question(kind, f"/{route}/{lo}/{hi}?{option.lstrip('&')}".rstrip("?"), fields)

    def ask_gaps(self) -> Question:
        lo, hi, primes = self.span()
        records: list[Fields] = []
        for prime, following in pairwise(primes):
            if not records or following - prime > records[-1]["gap"]:
                records.append({"prime": str(prime), "gap": following - prime})
        ends = (int(record["prime"]) + record["gap"] for record in records)
        return Question("gaps", f"/gaps/{lo}/{hi}", {"gaps": records} | range_proof(hi, ends))

    def ask_random(self) -> Question:
        lo, hi, primes = self.span()
        count = self.magnitude(400)
        if self.rng.random() < 0.3:
            lo = 0

        def accepts(reply: Fields) -> bool:
            draws = [int(prime) for prime in reply.get("primes", [])]
            if not primes and (lo != 0 or hi < 2):
                return reply.get("code") == "no_such_prime"
            known = set(primes)
            return (
                len(draws) == count
                and all(lo <= p <= hi and (p in known or peers.is_prime(p)) for p in draws)
                and has(reply, range_proof(hi, draws))
            )

        path = f"/random/{lo}/{hi}?count={count}&seed={self.rng.getrandbits(64)}"
        return Question("random", path, accepts)

    def factor_inputs(self, count: int) -> list[int]:
        """Numbers of the site, and products of its primes where those fit."""
        products = (
            self.rng.choice(self.primes) * self.rng.choice(self.primes) for _ in range(count)
        )
        return [n if n <= LAST and n % 3 == 1 else max(self.number(), 1) for n in products]

    def ask_batch(self) -> Question:
        routes = ["isprime", "next", "prev", "factor"] + ["pi", "nth"] * bool(self.primes_before)
        route, count = self.rng.choice(routes), self.rng.randint(1, 3000)
        rows: list[tuple[int, Fields]]
        if route == "factor":
            inputs = self.factor_inputs(count // 10 + 1)
            found = peers.factor_all(inputs)
            rows = [(n, factorization(factors)) for n, factors in zip(inputs, found, strict=True)]
        else:
            rows = [self.single(route) for _ in range(count)]

        def accepts(reply: Fields) -> bool:
            results = [result.get("error", result) for result in reply.get("results", [])]
            return len(results) == len(rows) and all(
                has(result, fields) for (_, fields), result in zip(rows, results, strict=True)
            )

        return Question(f"POST {route}", f"/{route}", accepts, "\n".join(str(n) for n, _ in rows))

    def ask_wide_count(self) -> Question:
        """Far past the window, so it costs a run of primesieve of its own."""
        hi = min(self.lo + self.rng.randint(self.scale.wide // 30, self.scale.wide), LAST)
        size = self.rng.choice((1, 1, 1, 2, 3, 4))
        option = "method=sieve" if size == 1 else f"tuplet={size}"
        count = peers.count_tuplets(self.lo, hi, size)
        return Question("count, wide", f"/count/{self.lo}/{hi}?{option}", {"count": str(count)})

    def questions(self) -> Iterator[Question]:
        """Without end."""
        yield self.ask_wide_count()
        yield self.ask_batch()
        makers: list[tuple[int, Callable[[], Question]]] = [
            (14, lambda: self.ask_single("isprime")),
            (8, lambda: self.ask_single("next")),
            (8, lambda: self.ask_single("prev")),
            (24, self.ask_ranked),
            (4, self.ask_nth_from),
            (5, self.ask_class_step),
            (8, lambda: self.ask_range("count")),
            (7, lambda: self.ask_range("primes")),
            (5, lambda: self.ask_range("sum")),
            (3, self.ask_gaps),
            (3, self.ask_random),
        ]
        while True:
            inputs = self.factor_inputs(25)
            for n, factors in zip(inputs, peers.factor_all(inputs), strict=True):
                yield Question("factor", f"/factor/{n}", factorization(factors))
                for _, make in self.rng.choices(makers, [weight for weight, _ in makers], k=9):
                    yield make()


class WideSite(Site):
    """One that reaches past 2^64, where there is no pi or nth to ask for."""

    def ask_ranked(self) -> Question:
        return self.ask_range(self.rng.choice(("count", "primes", "sum")))

    def ask_nth_from(self) -> Question:
        return self.ask_gaps()

    def ask_class_step(self) -> Question:
        n, modulus = self.number(), self.magnitude(LAST_END - 1)
        residue = self.rng.choice((1, -1)) % modulus
        route, direction = self.rng.choice((("next", 1), ("prev", -1)))
        prime = pari.step_in_class(n, direction, modulus, residue)
        path = f"/{route}/{n}?mod={modulus}&rem={residue}"
        return Question(f"{route}?mod", path, prime_or_none(prime))

    def factor_inputs(self, count: int) -> list[int]:
        """Few, since each takes PARI milliseconds."""
        return [self.number() for _ in range(count // 5 + 1)]

    def ask_wide_count(self) -> Question:
        """Sets a complete sieve against PARI, or on a range too long for that, against tests."""
        if self.hi > self.scale.sieved_top:
            return self.ask_range("count")
        hi = min(self.lo + self.magnitude(self.scale.wide // 10), self.scale.sieved_top)
        if hi > self.hi:
            return Question(
                "count?verify=1", f"/count/{self.lo}/{hi}?method=sieve&verify=1", {"verified": True}
            )
        fields = {"count": str(len(self.primes))}
        return Question("count?method=sieve", f"/count/{self.lo}/{self.hi}?method=sieve", fields)

    def questions(self) -> Iterator[Question]:
        for question in super().questions():
            if self.lo <= LAST:
                question.path += "&wide=1" if "?" in question.path else "?wide=1"
            question.kind += ", past 2^64"
            yield question


def choose_centre(rng: random.Random, bits: int, scale: Scale) -> int:
    """Mostly any number of that many bits, and sometimes a seam."""
    seams = [2**bits - 1, scale.limit, *peers.PUBLISHED_PI]
    if rng.random() >= 0.25:
        return rng.randrange(2 ** (bits - 1), 2**bits)
    return rng.choice(WIDE_SEAMS if bits > 64 else [s for s in seams if s.bit_length() == bits])


def site_questions(seed: int, index: int, count: int, scale: Scale) -> list[Question]:
    """Sites take each length from 12 to 64 bits in a scattered order; every third, 65 to 128."""
    rng = random.Random(f"{seed}/{index}")
    wide = index % 3 == 2
    bits = 65 + index // 3 * 23 % 64 if wide else 64 - index * 23 % 53
    site = (WideSite if wide else Site)(rng, choose_centre(rng, bits, scale), scale)
    return list(islice(site.questions(), count))
