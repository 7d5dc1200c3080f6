"""pi(x) and the nth prime by Gourdon's method, beside primecount."""

from collections.abc import Iterator
from functools import partial

from bench.programs import expect_equal
from bench.results import Result, quantity
from bench.service import Service
from bench.session import Row, Session, short


def race_formula(session: Session, service: Service, result: Result, route: str, x: int) -> Result:
    result.work += f"{route} near {short(x)}"
    result.peer = "primecount"
    x = session.near(x)
    flags = ["--nth-prime"] if route == "nth" else []
    return session.race(result, service, f"/{route}/{x}?method=formula", x, *flags)


def formula(
    name: str, route: str, x: int, targets: list[float], cpu: bool, session: Session
) -> Iterator[Result]:
    service = session.service(backend="cpu", threads=session.threads) if cpu else session.service()
    result = Result(name, "CPU back end: " if cpu else "", at_least=targets)
    yield race_formula(session, service, result, route, session.size(x, x // 10**7))


def formula_row(name: str, route: str, x: int, targets: list[float], cpu: bool = False) -> Row:
    measure = partial(formula, name, route, x, targets, cpu)
    return Row(name, "cpu" if cpu else "formula", measure, needs_gpu=not cpu)


def ladder(session: Session) -> Iterator[Result]:
    """Every power of ten below those that have rows of their own."""
    service = session.service()
    top = session.size(17, 9)
    steps = [
        race_formula(session, service, Result("", ""), "pi", 10**exponent)
        for exponent in range(6, top + 1)
    ]
    note = "; ".join(
        f"{step.work.split()[-1]} {quantity(step.ours, 's')} {quantity(step.speedup, '×')}".strip()
        for step in steps
    )
    result = min(steps, key=lambda step: step.speedup or 0) if session.peers else steps[0]
    where = result.work.split()[-1]
    result.name, result.at_least, result.note = "pi-ladder", [1], note
    result.work = (
        f"pi from 1e6 to 1e{top}, at its worst ({where})" if session.peers else result.work
    )
    yield result


def growth(session: Session) -> Iterator[Result]:
    service = session.service()
    exponents = range(8, 11) if session.quick else range(15, 20)
    paths = [f"/pi/{session.near(10**exponent)}?method=formula" for exponent in exponents]
    times = [session.ask(service, path, "formula")[0] for path in paths]
    yield Result(
        "growth",
        f"time of pi for each factor of ten, 1e{exponents[0]} to 1e{exponents[-1]}",
        (times[-1] / times[0]) ** (1 / (len(times) - 1)),
        unit="×",
        at_most=[4.6],
        note="; ".join(f"1e{e} {quantity(t, 's')}" for e, t in zip(exponents, times, strict=True)),
    )


def published(route: str, exponent: int, expected: int, session: Session) -> Iterator[Result]:
    """One run without a peer, which would take from minutes to half an hour."""
    name = f"{route}-1e{exponent}"
    if session.quick:
        exponent, expected = (9, 50847534) if route == "pi" else (8, 2038074743)
    reply = session.service().get(f"/{route}/1e{exponent}?method=formula&wide=1")
    expect_equal(int(reply.text), expected, f"{route}(1e{exponent})")
    yield Result(name, f"{route}(1e{exponent})", reply.seconds, checked="OEIS")


GPU_ROWS = [
    formula_row("pi-1e15", "pi", 10**15, [10, 30]),
    formula_row("pi-1e18", "pi", 10**18, [20, 70]),
    formula_row("pi-2p64", "pi", 2**64 - 1, [20, 70]),
    formula_row("nth-1e17", "nth", 10**17, [20, 70]),
    Row("pi-1e20", "formula", partial(published, "pi", 20, 2220819602560918840)),
    Row("pi-1e22", "formula", partial(published, "pi", 22, 201467286689315906290)),
    Row("nth-1e19", "formula", partial(published, "nth", 19, 465675465116607065549)),
    Row("pi-ladder", "formula", ladder),
    Row("growth", "formula", growth),
]
# Within 4 and 2.5 times primecount's time.
CPU_ROWS = [formula_row("cpu-pi-1e15", "pi", 10**15, [1 / 4, 1 / 2.5], cpu=True)]
