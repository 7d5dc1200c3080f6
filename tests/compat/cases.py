"""Seeded requests over the whole API of the release. Each has one fault at most, so that the order
in which faults are found is free to change."""

import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from compat.promise import Opening

TOP = 2**64 - 1
POINTS = ("isprime", "nth", "pi", "next", "prev", "factor")
RANGES = ("count", "primes", "sum", "gaps", "random")
LISTS = ("primes", "random")
COUNTING = ("nth", "pi", "count")
SELECTING = ("next", "prev", "count", "primes", "sum")
# Around these the answer changes hands: the wheel, the cache's pages, the tests' --limit, 32 bits.
EDGES = (0, 30, 30 * 2**16, 10**8, 2**32)
HIGH_EDGES = (2**53, 2**63, TOP - 58, TOP, 3215031751, 3825123056546413051, 4294967291**2)
ACCEPTS = (
    *("*/*", "application/json", "text/plain", "text/event-stream", "application/octet-stream"),
    *("TEXT/PLAIN; charset=utf-8", "text/html,application/xml;q=0.9,*/*;q=0.8", "image/png"),
    *("*/*, text/plain", "text/plain;q=0.5, application/json", "text/plain;q=0", ""),
    "application/json;q=0.2, text/event-stream;q=0.3, application/octet-stream;q=0.25",
)
JUNK = ("abc", "12x", "1.5", "0x", "1e", "2^", "(7", "1e-3", "--", "NaN", "é", "<b>", "7\\'", "\0")


@dataclass(frozen=True)
class Case:
    method: str
    target: str
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None
    opening: Opening | None = None

    def __str__(self) -> str:
        body = "" if self.body is None else f" with {self.body[:120]!r}"
        return f"{self.method} {self.target[:200]} {self.headers or ''}{body}"


class Draw(random.Random):
    """The pieces of a query that the release answers, and answers quickly."""

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def number(self, most: int = TOP) -> int:
        if self.chance(0.25):
            edge = self.choice([edge for edge in EDGES + HIGH_EDGES if edge <= most])
            return min(max(edge + self.randint(-8, 8), 0), most)
        return self.getrandbits(self.randint(1, most.bit_length())) % (most + 1)

    def spelling(self, n: int) -> str:
        if self.chance(0.7):
            return str(n)
        power = n.bit_length()
        forms = [
            f"{n:_}",
            f"{n:#x}",
            f"0X{n:X}",
            f"00{n}",
            f"{n}.0",
            f"{n}e0",
            f"{n // 10}.{n % 10}e1",
        ]
        sums = [f"2^{power}-{2**power - n}", f"({n // 7}*7)+{n % 7}", f"{n // 9}*3**2+{n % 9}"]
        return self.choice(forms + sums)

    def options(self, verb: str) -> dict[str, int | str]:
        chosen: dict[str, int | str] = {}
        if verb in SELECTING and self.chance(0.35):
            mod = self.choice([1, 2, 3, 4, 6, 10, 30, 97, 210, 65536, self.number(10**6) + 1])
            chosen |= {"mod": mod, "rem": self.choice([1, mod - 1, self.randrange(2 * mod)])}
        elif verb in ("count", "primes") and self.chance(0.4):
            chosen["tuplet"] = self.randint(2, 6)
        if verb in COUNTING and self.chance(0.2):
            chosen["method"] = "sieve" if chosen else self.choice(["sieve", "formula"])
        if verb in COUNTING and self.chance(0.2):
            chosen["verify"] = self.choice(["1", "1", "true", "0", "false"])
        if verb == "nth" and self.chance(0.4):
            chosen[self.choice(["after", "before"])] = self.number(2 * 10**8)
        if verb == "primes" and self.chance(0.4):
            chosen["limit"] = self.number(1000) + 1
        if verb == "random":
            chosen["seed"] = self.number()
            if self.chance(0.7):
                chosen["count"] = self.number(200) + 1
        return chosen

    def arguments(self, verb: str, options: dict[str, int | str]) -> list[int]:
        afresh = "method" in options or "verify" in options
        if verb == "nth":
            return [self.number(10**5 if options else 10**8)]
        if verb == "pi":
            return [self.number(10**7 if afresh else 10**10)]
        if verb in POINTS:
            return [self.number()]
        if verb == "random":
            return sorted([self.number(), self.number()])
        high = not afresh and self.chance(0.2)
        lo = self.number(TOP if high else 10**7 if afresh else 10**11)
        widest = 300 if high else 20_000 if verb == "primes" else 3 * 10**6
        return [lo, min(lo + self.number(widest), TOP)]

    def request(
        self, verb: str, path: str, options: dict[str, int | str]
    ) -> tuple[str, dict[str, str]]:
        """The target and headers, with a format asked for in one way, both or neither."""
        pairs = [f"{k}={self.spelling(v) if isinstance(v, int) else v}" for k, v in options.items()]
        if self.chance(0.45):
            pairs.append("format=" + self.choice(["json", "text"] + ["binary"] * (verb in LISTS)))
        self.shuffle(pairs)
        target = path + "/" * self.chance(0.05) + ("?" + "&".join(pairs) if pairs else "")
        return target, {"Accept": self.choice(ACCEPTS)} if self.chance(0.45) else {}

    def rows(self, verb: str, options: dict[str, int | str], count: int) -> list[str]:
        rows = [self.spelling(self.arguments(verb, options)[0]) for _ in range(count)]
        if self.chance(0.4):
            rows.insert(self.randint(1, count), self.choice([*JUNK, "-7", "2024-01-15", "0"]))
        return rows

    def body(self, rows: list[str]) -> bytes:
        if self.chance(0.3):
            items = [int(row) if row.isdigit() and self.chance(0.5) else row for row in rows]
            text = json.dumps(items, indent=self.choice([None, 1]), ensure_ascii=self.chance(0.5))
        else:
            dress = self.choice(["{}", "{}", " {} ", '"{}"', "{},", "{};", "{}\t"])
            lines = [dress.format(row) for row in rows]
            for skipped in self.sample(["", "# note", "// note", "```", ",,"], self.randint(0, 2)):
                lines.insert(self.randint(0, len(lines)), skipped)
            end = self.choice(["\n", "\n", "\r\n", "\r"])
            text = end.join(lines) + end * self.chance(0.8)
        encoding = self.choice(["utf-8"] * 3 + ["utf-16-le", "utf-16-be"])
        return ("\ufeff" * (encoding != "utf-8" or self.chance(0.2)) + text).encode(encoding)


def queries(draw: Draw) -> Iterator[Case]:
    for verb in (POINTS + RANGES) * 220:
        options = draw.options(verb)
        numbers = [draw.spelling(n) for n in draw.arguments(verb, options)]
        if draw.chance(0.1):
            numbers = [quote(number) for number in numbers]
        target, headers = draw.request(verb, "/".join(["", verb, *numbers]), options)
        yield Case("HEAD" if draw.chance(0.08) else "GET", target, headers)


def batches(draw: Draw) -> Iterator[Case]:
    for verb in POINTS * 70:
        options = draw.options(verb)
        target, headers = draw.request(verb, f"/{verb}", options)
        if draw.chance(0.5):
            types = ["application/json", "text/csv", "application/x-www-form-urlencoded"]
            headers["Content-Type"] = draw.choice(types)
        rows = draw.rows(verb, options, draw.randint(1, 4 if verb in COUNTING else 30))
        yield Case("POST", target, headers, draw.body(rows))


def odd_bodies(_: Draw) -> Iterator[Case]:
    texts = ["", "\n\n", "[]", " [ ] ", "[7", '["7",]', "[7]x", '["7', "[7,null,true,1.5,-3,1e3]"]
    texts += [
        '["\\u0037","\\ud83d\\ude00","a\\"b"]',
        "sep=,\n7\n11\n",
        "１３\n１７\n",
        "n\n7\n11\n",
    ]
    texts += ["7\n1,000,003\n", '"101,103"\n7\n', "7\n101,103\n", "7\n7,11\n13\n", "7\n12.000\n"]
    texts += ["p,q\n101,103\n", "3,5\n101,103\n", "7\n1/2/2024\n", "7\n1E+12\n", "'7'\n'11'\n"]
    texts += ["7\n" + "x" * 300 + "\n11\n", "7\n\x1b[31m\n", f"[{TOP},{TOP - 58}]"]
    bodies = [text.encode() for text in texts] + [text.encode("utf-16") for text in texts]
    bodies.append("7\n😀\n".encode())  # not in UTF-16, where the release misread surrogate pairs
    bodies += [b"7\n\xff\xfd\n11\n", b"\x1f\x8b\x08\x00\x00\x00", "7\n11\n".encode("utf-16-le")]
    for body in bodies:
        for target in ("/isprime", "/factor?format=text"):
            yield Case("POST", target, {}, body)
    yield Case("POST", "/isprime", {"Content-Encoding": "gzip"}, b"7\n")
    yield Case("POST", "/isprime", {"Content-Encoding": "identity"}, b"7\n")
    yield Case("POST", "/isprime", {"Content-Length": str(33 << 20)})
    yield Case("POST", "/isprime", {}, b"7\n" * 1_000_001)


def streams(draw: Draw) -> Iterator[Case]:
    lists = ["/primes/0/3e6?", "/primes/99e6/101e6?", "/primes/1e12/1e12+1e6?mod=4&rem=3&"]
    lists += ["/primes/0/2e7?tuplet=2&", "/primes/0/1e8?tuplet=4&", "/primes/5/1e15?limit=50000&"]
    lists += ["/primes/0/1e12?tuplet=3&limit=9000&", f"/random/0/{TOP}?count=20000&seed=1&"]
    lists += ["/random/0/1e6?count=100000&seed=2&", "/primes/0/82000?", "/primes/0/84100?"]
    for target in lists:
        for name in ("json", "text", "binary"):
            yield Case("GET", f"{target}format={name}")
        yield Case("HEAD", target)
        yield Case("GET", target, {"Accept": "text/event-stream"})
    for verb in POINTS:
        most = {"nth": 5 * 10**6, "pi": 10**8, "factor": 2**44}.get(verb, TOP)
        rows = [str(draw.number(most)) for _ in range(12_000)]
        rows[7000] = "abc"
        for accept in ("application/json", "text/plain", "text/event-stream"):
            yield Case("POST", f"/{verb}", {"Accept": accept}, draw.body(rows))


def in_every_manner(target: str, opening: Opening | None = None) -> Iterator[Case]:
    yield Case("HEAD", target, opening=opening)
    for accept in ("*/*", "text/plain", "text/event-stream"):
        yield Case("GET", target, {"Accept": accept}, opening=opening)


def edges(_: Draw) -> Iterator[Case]:
    targets = [f"/{verb}/{n}" for verb in POINTS for n in range(4)]
    spans = ["0/0", "0/1", "2/2", "0/7", "3/5", "24/28", "2^64-100/2^64-1", "2^64-58/2^64-1"]
    targets += [f"/{verb}/{span}" for verb in RANGES[:-1] for span in spans]
    targets += [f"/random/{span}?seed=0" for span in spans]
    targets += [f"/{verb}/0/120?tuplet={k}" for verb in ("count", "primes") for k in range(2, 7)]
    targets += [f"/primes/0/10?limit={n}" for n in (3, 4, 5, TOP)]
    targets += f"""
        /isprime/1,000,003 /isprime/%39%37 /%69sprime/97 /isprime/97?
        /isprime/97?&&format=text& /isprime/97?%66ormat=%74ext
        http://localhost/isprime/97 /isprime/2^100-2^100+7 /isprime/2^3^2 /next/2^64-60
        /prev/2^64-1 /nth/1?before=3 /nth/2?before=3 /nth/1?after=2^64-60
        /nth/2?after=2^64-60 /nth/3?before=2^64-1 /nth/100?after=1e15
        /next/1?mod=4&rem=2 /next/2?mod=4&rem=2 /prev/100?mod=10&rem=5
        /next/7?mod={TOP}&rem=1 /pi/1e11 /nth/1e9 /next/990000000?mod=2^23&rem=1
        /count/0/100?mod={TOP}&rem=97 /count/1e9/1e11 /sum/0/3e8 /gaps/0/3e8
        /count/0/3e8?method=sieve /pi/1e10?verify=1 /primes/2^64-100/2^64-1?limit=2
        /healthz /readyz /healthz/""".split()
    for target in targets:
        yield from in_every_manner(target)


def lasting_refusals(_: Draw) -> Iterator[Case]:
    targets = [f"/{verb}/{quote(junk)}" for verb in POINTS for junk in (*JUNK[:4], "-7", "3-5")]
    targets += [f"/isprime/{quote(junk, safe='')}" for junk in JUNK]
    targets += [
        f"/{verb}/{span}" for verb in RANGES for span in ("10/5", "x/5", "5/x", "-1/5", "5")
    ]
    targets += [f"/{verb}/7?{o}" for verb in POINTS for o in ("colour=red", "format=xml", "format")]
    targets += f"""
        /next/2^64-59 /next/2^64-1 /nth/1e18 /nth/425656284035217744
        /nth/1?after=2^64-59 /nth/5?before=2 /nth/1e6?before=1000
        /nth/5?after=1&before=100 /nth/5?after=x /nth/5?after= /nth/5?before=-1
        /pi/9?method=guess /pi/9?verify=2 /pi/9?verify /pi/9?method=sieve&method=sieve
        /count/0/9?tuplet=1 /count/0/9?tuplet=7 /count/0/9?tuplet=x
        /count/0/9?mod=0&rem=0 /count/0/9?rem=1 /next/9?mod=4
        /count/0/9?tuplet=2&method=formula /primes/0/9?limit=0 /random/0/9?count=0
        /random/0/9?count=1000001 /random/0/9?seed=x /isprime/7?limit=1
        /isprime/7?tuplet=2 /factor/7?mod=4&rem=1 /pi/9?seed=1 /count/0/9?after=1
        /isprime/7?format=text&format=text /isprime/7?FORMAT=text /isprime/%zz
        /isprime/% /isprime/12%0034 /isprime/9^9^9 /count/0/2^63?tuplet=2 /gaps/0/2^63
        /pi/2^63?method=sieve /nothing /ISPRIME/7 /isprime/7/8 /isprime/7// //isprime/7
        /count/1/2/3 /count /count//5 /healthz/1 /healthz?format=text /status?x=1
        /%ff%22 /isprime /factor/
        /isprime/{"1" * 5000}""".split()
    for target in targets:
        yield from in_every_manner(target)
    for method in ("POST", "PUT", "PATCH"):
        for target in ("/healthz", "/", "/status", "/nothing"):
            yield Case(method, target, {}, b"7\n")
    for target in ("/isprime?colour=red", "/next?mod=0&rem=0", "/nth?after=1&before=9", "/count"):
        yield Case("POST", target, {}, b"7\n")
    for method, target in (("POST", "/isprime/7"), ("POST", "/count/0/9"), ("PUT", "/isprime")):
        yield Case(method, target, {}, b"7\n")
    yield Case("GET", "/isprime/7", {"X-Padding": "x" * 8000})


def open_refusals(_: Draw) -> Iterator[Case]:
    targets = {
        Opening.WIDE_NUMBER: "/isprime/2^64 /next/2^89 /factor/18446744073709551616 /isprime/2^200 "
        f"/count/2^64-9/2^64+9 /isprime/{'0' * 128}7 /isprime/{'0' * 2100}7",
        Opening.NOTATION: "/isprime/5!+1 /next/7%23 /isprime/14%2F2 /next/1%3C%3C8 /isprime/0b101 "
        "/next/9?mod=4&rem=-1",
        Opening.COMBINATION: "/pi/99?tuplet=2 /nth/9?mod=4&rem=1 /count/0/99?tuplet=2&mod=4&rem=1 "
        "/next/9?count=2 /count/0/20?mod=4 /sum/0/99?verify=1 /random/0/99?tuplet=2&seed=1 "
        "/count/0/99?mod=4&rem=1&method=formula /pi/9?format=binary /gaps/0/9?format=binary",
        Opening.CHEAPER: "/sum/0/1e14",
    }
    for opening, listed in targets.items():
        for target in listed.split():
            yield from in_every_manner(target, opening)
    yield Case("POST", "/isprime?format=binary", {}, b"7\n", Opening.COMBINATION)
    yield Case("POST", "/isprime", {}, b"7\n2^64+13\nabc\n11\n", Opening.WIDE_NUMBER)
    yield Case("POST", "/next", {}, b"7\n5!\n11 # five\n1.23457E+12\nabc\n", Opening.NOTATION)
    for method in ("DELETE", "OPTIONS"):
        yield Case(method, "/pi/100", opening=Opening.JOB_CONTROL)


FAMILIES: dict[str, Callable[[Draw], Iterator[Case]]] = {
    family.__name__: family
    for family in (queries, batches, odd_bodies, streams, edges, lasting_refusals, open_refusals)
}


def cases(family: str) -> list[Case]:
    return list(FAMILIES[family](Draw(family)))
