"""One measured figure with its targets, and the table and file that hold many."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

TOLERANCE = 0.05  # between two runs


@dataclass
class Result:
    name: str
    work: str
    ours: float | None = None
    unit: str = "s"  # a unit that ends in "/s" is a rate, where more is better
    peer: str = ""
    theirs: float | None = None
    # Targets, the easier first. They bound `ours`, except as noted.
    at_least: Sequence[float] = ()  # the speed-up, where there is a peer
    at_most: Sequence[float] = ()
    checked: str = ""  # what the answer was compared with
    note: str = ""
    error: str = ""
    row: str = ""  # that measured it
    machine: str = ""
    scaled_down: bool = False  # so the targets do not apply

    @property
    def speedup(self) -> float | None:
        if not self.ours or not self.theirs:
            return None
        return self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours


@dataclass
class Record:
    machines: dict[str, str] = field(default_factory=dict)  # short name to description
    versions: dict[str, str] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        draft.write_text(json.dumps(asdict(self), indent=1) + "\n")
        draft.replace(path)


def load_merged(paths: Iterable[Path]) -> Record:
    """Later rows win. One timed without its peer keeps the peer's figure from the same machine."""
    record = Record()
    by_name: dict[str, Result] = {}
    for path in paths:
        saved = json.loads(path.read_text())
        record.machines |= saved["machines"]
        record.versions |= saved["versions"]
        results = [Result(**fields) for fields in saved["results"]]
        rerun = {result.row for result in results}
        by_name = {k: old for k, old in by_name.items() if not (old.error and old.row in rerun)}
        for result in results:
            old = by_name.get(result.name)
            alike = old and (old.machine, old.work) == (result.machine, result.work)
            if old and alike and old.theirs and result.theirs is None:
                result.theirs = old.theirs
                result.peer += " (earlier run)"
            by_name[result.name] = result
    record.results = list(by_name.values())
    return record


def three_figures(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def quantity(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return three_figures(value) + ("" if unit == "×" else " ") + unit


def verdicts(result: Result) -> str:
    parts = []
    for sign, bounds in (("≥", result.at_least), ("≤", result.at_most)):
        relative = result.peer and sign == "≥"
        score, unit = (result.speedup, "×") if relative else (result.ours, result.unit)
        for bound in bounds:
            parts.append(f"{sign} {quantity(bound, unit)}")
            if score is not None and not result.scaled_down:
                met = score >= bound if sign == "≥" else score <= bound
                parts[-1] += " met" if met else " **missed**"
    return ", ".join(parts)


def cells(result: Result) -> list[str]:
    peer = f"{result.peer}: {quantity(result.theirs, result.unit)}" if result.theirs else ""
    ours = f"FAILED: {result.error}" if result.error else quantity(result.ours, result.unit)
    texts = [result.work, ours, peer, quantity(result.speedup, "×"), verdicts(result)]
    return [" ".join(text.replace("|", "/").split()) for text in [*texts, result.checked]]


def table(rows: Iterable[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in rows]


def markdown(record: Record, with_notes: bool = False, with_targets: bool = True) -> str:
    head = [
        ["work", "primed", "peer", "speed-up", "target", "answer checked by"],
        ["---", "--:", "--:", "--:", "---", "---"],
    ]
    lines = []
    for machine, description in record.machines.items():
        results = [result for result in record.results if result.machine == machine]
        if not results:
            continue
        rows = [*head, *map(cells, results)]
        if not with_targets:
            rows = [row[:4] + row[5:] for row in rows]
        lines += [f"{description}:", "", *table(rows), ""]
        if with_notes:
            lines += [*(f"- {each.work}: {each.note}" for each in results if each.note), ""]
    return "\n".join([*lines, f"Programs: {'; '.join(record.versions.values())}."])


def change(old: Result | None, new: Result | None) -> list[str]:
    """The ratio of the new figure to the old, and a word on it where one is due."""
    if old is None or new is None:
        return ["", "new" if new else "not run"]
    if old.error or new.error:
        return ["", "**failed**"]
    if (old.machine, old.unit, old.scaled_down) != (new.machine, new.unit, new.scaled_down):
        return ["", "not alike"]
    if not old.ours or new.ours is None:
        return ["", ""]
    ratio = new.ours / old.ours
    worse = (ratio < 1) == new.unit.endswith("/s")
    word = "" if abs(ratio - 1) <= TOLERANCE else "**worse**" if worse else "better"
    return [f"{ratio:.3f}", word]


def comparison(before: Record, after: Record) -> str:
    olds, news = ({result.name: result for result in run.results} for run in (before, after))
    rows = [
        ["work", "before", "after", "ratio", f"beyond {TOLERANCE:.0%}"],
        ["---", "--:", "--:", "--:", "---"],
    ]
    for name, result in (olds | news).items():
        pair = olds.get(name), news.get(name)
        rows.append([cells(result)[0], *(cells(r)[1] if r else "" for r in pair), *change(*pair)])
    return "\n".join(table(rows))
