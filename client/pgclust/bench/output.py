"""Results as text for the terminal, as a Markdown table and as JSON."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.table import Column, Table
from rich.text import Text

from pgclust.bench.declaration import Case
from pgclust.bench.plot import draw
from pgclust.bench.results import Row, Timing
from pgclust.bench.runner import CaseResult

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
    value = "" if row.value is None else f"{row.value:,.0f}" if abs(row.value) >= 100 else f"{row.value:.3g}"
    unit = row.unit if row.unit[:2] in ("", "x", "x ", "%") else f" {row.unit}"
    against = row.theirs.label if row.theirs else ""
    return work, _time(row.ours), against, _time(row.theirs), value + unit, row.target, row.verdict


def describe(environment: Mapping[str, object]) -> str:
    """The environment in one line."""
    return ", ".join(f"{name} {value}" for name, value in environment.items())


def heading(case: Case) -> Text:
    """A case's name and title, for the terminal."""
    return Text.assemble("\n", (case.name, "bold"), f": {case.title}")


def terminal_table(result: CaseResult) -> Table:
    """A case's rows, with coloured verdicts."""
    table = Table(*(Column(name, overflow="fold") for name in HEADINGS), box=None, header_style="dim")
    for row in result.rows:
        *cells, verdict = _cells(row)
        table.add_row(*map(Text, cells), Text(verdict, STYLES.get(verdict, "")))
    return table


def summary(results: Sequence[CaseResult]) -> str:
    """How many rows got each verdict, in one line."""
    counts = Counter(row.verdict for result in results for row in result.rows if row.verdict)
    return ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))


def _markdown(environment: Mapping[str, object], results: Sequence[CaseResult]) -> str:
    def line(*cells: str) -> str:
        return "| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells) + " |"

    lines = [describe(environment), ""]
    lines += [line("Case", *HEADINGS), line(*["---"] * (len(HEADINGS) + 1))]
    for result in results:
        title = f"`{result.case.name}`: {result.case.title}"
        lines += [line("" if at else title, *_cells(row)) for at, row in enumerate(result.rows)]
    return "\n".join(lines) + "\n"


def _record(value: object) -> dict[str, object]:
    """The JSON object for a case's result or for a part of it."""
    if isinstance(value, CaseResult):
        case = {name: getattr(value.case, name) for name in ("suite", "name", "title")}
        return {**case, "seconds": value.seconds, "rows": value.rows}
    if isinstance(value, Timing):
        names = ("label", "seconds", "runs", "peak_bytes", "first_call")
        return {name: getattr(value, name) for name in names}
    return vars(value)


def write(folder: Path, environment: Mapping[str, object], results: Sequence[CaseResult]) -> list[Path]:
    """Write bench.md, bench.json and, when a case has curves, bench.png."""
    table, record, picture = (folder / f"bench.{suffix}" for suffix in ("md", "json", "png"))
    table.write_text(_markdown(environment, results), encoding="utf-8")
    record.write_text(json.dumps({"environment": environment, "cases": results}, indent=1, default=_record))
    placed = [row for result in results for row in result.rows if row.positions]
    if not placed:
        picture.unlink(missing_ok=True)
        return [table, record]
    draw(placed).savefig(picture, dpi=110)
    return [table, record, picture]
