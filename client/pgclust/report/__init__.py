"""`pgclust report`: pictures and advice for one table, as one HTML page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pgclust.api import Client
from pgclust.report.findings import Findings, examine
from pgclust.report.page import render


def write_report(client: Client, arguments: Mapping[str, Any], path: Path) -> Findings:
    """Examine a source and write the page to `path`. `arguments` are dbscan()'s, with names written as in SQL."""
    findings = examine(client, arguments)
    path.write_text(render(findings), encoding="utf-8")
    return findings
