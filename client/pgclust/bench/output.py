"""Outcomes as text for the terminal, as a Markdown table and as JSON."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from rich.table import Column, Table
from rich.text import Text

from pgclust.bench.declaration import Case
from pgclust.bench.plot import draw
from pgclust.bench.results import Row, Timing
from pgclust.bench.runner import Outcome

HEADINGS = ("Work", "Time", "Against", "Time", "Result", "Target", "Verdict")
STYLES = {
    "met": "green",
    "agree": "green",
    "missed": "yellow",
    "skipped": "dim",
    "DISAGREE": "red",
    "FAILED": "red",
}


def _time(timing: Timing | None) -> str:
    if timing is None:
        return ""
    return f"{timing.seconds:.3g} s" + (f", {timing.peak_bytes / 2**20:,.0f} MB" if timing.peak_bytes else "")


def _cells(row: Row) -> tuple[str, ...]:
    work = ": ".join(filter(None, [row.what, row.ours.label if row.ours else ""]))
    result = "" if row.value is None else f"{row.value:,.0f}" if abs(row.value) >= 100 else f"{row.value:.3g}"
    unit = row.unit if row.unit[:2] in ("", "x", "x ", "%") else f" {row.unit}"
    against = row.theirs.label if row.theirs else ""
    return work, _time(row.ours), against, _time(row.theirs), result + unit, row.target, row.verdict


def describe(environment: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in environment.items())


def heading(case: Case) -> Text:
    return Text.assemble("\n", (case.name, "bold"), f": {case.title}")


def terminal_table(outcome: Outcome) -> Table:
    table = Table(*(Column(name, overflow="fold") for name in HEADINGS), box=None, header_style="dim")
    for row in outcome.rows:
        *cells, verdict = _cells(row)
        table.add_row(*map(Text, cells), Text(verdict, STYLES.get(verdict, "")))
    return table


def summary(outcomes: Sequence[Outcome]) -> str:
    counts = Counter(row.verdict for outcome in outcomes for row in outcome.rows if row.verdict)
    return ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))


def _markdown(environment: Mapping[str, object], outcomes: Sequence[Outcome]) -> str:
    def line(*cells: str) -> str:
        return "| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells) + " |"

    lines = [describe(environment), ""]
    lines += [line("Case", *HEADINGS), line(*["---"] * (len(HEADINGS) + 1))]
    for outcome in outcomes:
        title = f"`{outcome.case.name}`: {outcome.case.title}"
        lines += [line("" if at else title, *_cells(row)) for at, row in enumerate(outcome.rows)]
    return "\n".join(lines) + "\n"


def _timing_record(timing: Timing | None) -> dict[str, object] | None:
    names = ("label", "seconds", "runs", "peak_bytes", "first_call")
    return {name: getattr(timing, name) for name in names} if timing else None


def _record(outcome: Outcome) -> dict[str, object]:
    rows = [
        {
            **vars(row),
            "ours": _timing_record(row.ours),
            "theirs": _timing_record(row.theirs),
            "positions": [asdict(position) for position in row.positions],
        }
        for row in outcome.rows
    ]
    case = outcome.case
    return {
        "suite": case.suite,
        "name": case.name,
        "title": case.title,
        "seconds": outcome.seconds,
        "rows": rows,
    }


def write(folder: Path, environment: Mapping[str, object], outcomes: Sequence[Outcome]) -> list[Path]:
    """Write bench.md, bench.json and, when a case has curves, bench.png."""
    table, record, picture = (folder / f"bench.{suffix}" for suffix in ("md", "json", "png"))
    table.write_text(_markdown(environment, outcomes))
    record.write_text(
        json.dumps({"environment": environment, "cases": list(map(_record, outcomes))}, indent=1)
    )
    placed = [row for outcome in outcomes for row in outcome.rows if row.positions]
    if not placed:
        picture.unlink(missing_ok=True)
        return [table, record]
    draw(placed).savefig(picture, dpi=110)
    return [table, record, picture]
