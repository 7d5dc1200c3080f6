"""The docs' chart: a bar for each speed-up over another program, on a logarithmic scale."""

import math
from html import escape

from bench.results import Record, quantity

RIVALS = ("primesieve", "primecount", "factor", "PARI", "nginx")
LABELS, PLOT, MARGIN, TOP, ROW = 360, 380, 320, 58, 26

STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1c2430 }
.paper { fill: #fff } .dim { fill: #5b6675 } .title { font-size: 16px; font-weight: 600 }
.ahead { fill: #2460d8 } .behind { fill: #b86a12 } line { stroke: #d5dae2 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6eaf0 } .paper { fill: #12161c } .dim { fill: #9aa5b4 }
  .ahead { fill: #6ea2ff } .behind { fill: #e5a552 } line { stroke: #323a46 }
}
"""


def draw_chart(record: Record) -> str:
    bars = [
        (result, result.speedup)
        for result in record.results
        if result.speedup and result.peer.startswith(RIVALS)
    ]
    logs = [0.0, 1.0, *(math.log10(speedup) for _, speedup in bars)]
    least, most = math.floor(min(logs)), math.ceil(max(logs))
    width, bottom = LABELS + PLOT + MARGIN, TOP + ROW * len(bars)

    def x_of(speedup: float) -> float:
        return round(LABELS + PLOT * (math.log10(speedup) - least) / (most - least), 1)

    machines = ", ".join(dict.fromkeys(result.machine for result, _ in bars))
    title = "How many times faster primed is than its peer"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 34}" role="img">',
        f"<title>{title}</title><style>{STYLE}</style>",
        '<rect class="paper" width="100%" height="100%" rx="8"/>',
        f'<text class="title" x="16" y="26">{title}</text>',
        f'<text class="dim" x="16" y="45">Over HTTP, on {escape(machines)}</text>',
    ]
    for decade in range(least, most + 1):
        x = x_of(10**decade)
        label = quantity(10**decade, "×") if decade < 3 else f"1e{decade}×"
        parts += [
            f'<line x1="{x}" x2="{x}" y1="{TOP}" y2="{bottom}"/>',
            f'<text class="dim" x="{x}" y="{bottom + 18}" text-anchor="middle">{label}</text>',
        ]
    for index, (result, speedup) in enumerate(bars):
        y = TOP + ROW * index + 18
        left, right = sorted((x_of(1), x_of(speedup)))
        figures = f"{result.peer}, at {quantity(result.ours, result.unit)}"
        parts += [
            f'<text x="{LABELS - 10}" y="{y}" text-anchor="end">{escape(result.work)}</text>',
            f'<rect class="{"ahead" if speedup >= 1 else "behind"}" x="{left}" y="{y - 13}" '
            f'width="{max(right - left, 2):.1f}" height="17" rx="2"/>',
            f'<text x="{right + 7:.1f}" y="{y}">{quantity(speedup, "×")} '
            f'<tspan class="dim">{escape(figures)}</tspan></text>',
        ]
    return "\n".join([*parts, "</svg>", ""])
