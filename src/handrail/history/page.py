"""The report: one HTML page with no script, which fetches nothing."""

import math
import time
from collections import Counter
from importlib.resources import files

import jinja2

from handrail.history.summary import SEVERITIES, Lane, Report, agent_name, gist, severity
from handrail.model.record import Json
from handrail.text.units import count
from handrail.text.wording import printable

_COLUMNS = 72


def render(report: Report) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"moment": _moment, "count": count, "thousands": "{:,}".format}
    environment.filters |= {"gist": gist, "severity": severity, "agent": agent_name}
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    lanes = report.summary.lanes()
    minutes = [minute for lane in lanes for minute, _ in lane.marks]
    first, last = min(minutes, default=0), max(minutes, default=0) + 1
    return template.render(
        report=report,
        summary=report.summary,
        zone=time.strftime("%Z"),
        columns=_COLUMNS,
        axis=[60 * (first + (last - first) * share) for share in (0, 0.5, 1)],
        lanes=list(zip(lanes, _bars(lanes, first, last), strict=True)),
    )


def _moment(seconds: float | None) -> str:
    return time.strftime("%d %b %H:%M", time.localtime(seconds)).lstrip("0") if seconds else "never"


def _bars(lanes: list[Lane], first: int, last: int) -> list[list[Json]]:
    """Each column of a lane is a stack of its severities. The square root keeps a lone entry visible beside a flood."""
    tallies = []
    for lane in lanes:
        columns: dict[int, Counter[int]] = {}
        for (minute, level), number in lane.marks.items():
            columns.setdefault((minute - first) * _COLUMNS // (last - first), Counter())[level] += number
        tallies.append(columns)
    tallest = max((sum(map(math.sqrt, each.values())) for columns in tallies for each in columns.values()), default=1)
    drawn = []
    for columns in tallies:
        bars = []
        for column, levels in columns.items():
            top = 100.0
            for level in sorted(levels):
                top -= (height := 100 * math.sqrt(levels[level]) / tallest)
                bars.append({"x": column, "y": round(top, 1), "height": round(height, 1), "kind": SEVERITIES[level]})
        drawn.append(bars)
    return drawn
