"""Refuses a CF-tree that is too large for the memory, before PostgreSQL hands it to Python."""

from typing import Any

from pgclust_engine.algorithms.birch.storage import COPIES
from pgclust_engine.backend.host import Call


def records(call: Call) -> list[dict[str, Any]]:
    call.job.budget.require(COPIES * call.arguments.integer("bytes", 0), "the CF-tree")
    return []
