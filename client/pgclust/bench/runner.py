"""Running cases, so that one that fails or cannot run does not stop the rest."""

import os
import platform
import time
from dataclasses import dataclass
from importlib import metadata

import psutil
import psycopg

from pgclust.bench.declaration import Case
from pgclust.bench.errors import BenchError, Skip
from pgclust.bench.results import Row
from pgclust.bench.session import Bench

PEER_PACKAGES = {"betula-cluster", "dbscan", "fast-hdbscan", "numpy", "scikit-learn"}


@dataclass(frozen=True)
class CaseResult:
    """The rows that a case yielded, and how long it ran."""

    case: Case
    rows: list[Row]
    seconds: float

    @property
    def failed(self) -> bool:
        return any(row.verdict in ("FAILED", "DISAGREE") for row in self.rows)


def run(bench: Bench, case: Case) -> CaseResult:
    """Run a case. An exception becomes its last row, as skipped or failed."""
    rows: list[Row] = []
    start = time.perf_counter()
    try:
        for row in case.body(bench):
            rows.append(row)
    except Skip as reason:
        rows.append(Row(str(reason), verdict="skipped"))
    except ModuleNotFoundError as missing:
        rows.append(Row(f"needs the Python module {missing.name}", verdict="skipped"))
    except BenchError as error:
        rows.append(Row(str(error), verdict="FAILED"))
    except psycopg.Error as error:
        rows.append(Row(error.diag.message_primary or str(error), verdict="FAILED"))
    except Exception as error:
        rows.append(Row(f"{type(error).__name__}: {error}", verdict="FAILED"))
    return CaseResult(case, rows, time.perf_counter() - start)


def environment(bench: Bench) -> dict[str, object]:
    """Describe the machine, settings and versions. The machine is the client's, where the Python peers run."""
    installed = {found.name.replace("_", "-").lower(): found for found in metadata.distributions()}
    extensions = bench.connection.execute(
        "SELECT extname, extversion FROM pg_extension WHERE extname IN ('pgclust', 'postgis', 'vector')"
    )
    settings = bench.connection.execute(
        """SELECT name, current_setting(name, true)
           FROM unnest(ARRAY['server_version', 'shared_buffers', 'work_mem', 'pgclust.threads',
                             'pgclust.max_memory', 'max_parallel_workers_per_gather']) AS name
           WHERE current_setting(name, true) <> ''"""
    )
    return {
        "scale": bench.data.scale,
        "machine": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GB",
        **dict(settings.fetchall()),
        **dict(extensions.fetchall()),
        **{name: installed[name].version for name in sorted(PEER_PACKAGES & installed.keys())},
    }
