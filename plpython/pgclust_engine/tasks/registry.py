"""All tasks by name. A name only ever selects among the modules that ship with the engine."""

import importlib

from pgclust_engine.algorithms import algorithm_names, find_algorithm
from pgclust_engine.tasks import cluster
from pgclust_engine.tasks.task import Task

# The module that defines the `TASK` of each function that is more than an algorithm. A call imports only its own.
_MODULES = {
    "clique": "clique",
    "cluster_fit": "cluster_fit",
    "cluster_predict": "cluster_predict",
    "cluster_score": "diagnostics.cluster_score",
    "cluster_summary": "diagnostics.cluster_summary",
    "cluster_table": "cluster_table",
    "dbscan_join": "dbscan_join",
    "dbscan_suggest": "diagnostics.dbscan_suggest",
    "dbscan_sweep": "diagnostics.dbscan_sweep",
    "k_distance": "diagnostics.k_distance",
    "report": "diagnostics.report",
}


def find_task(name: str) -> Task:
    """Return the task of a name in the table above, else that of an algorithm."""
    if name not in _MODULES:
        return Task(find_algorithm(name).signatures, cluster.labels, cluster.records)
    task: Task = importlib.import_module(f"{__package__}.{_MODULES[name]}").TASK
    return task


def all_tasks() -> dict[str, Task]:
    """Import every task."""
    return {name: find_task(name) for name in sorted({*algorithm_names(), *_MODULES})}
