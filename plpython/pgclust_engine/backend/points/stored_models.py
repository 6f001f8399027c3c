"""cluster_of() for a stored model, which runs once per row.

The connection keeps the model open. Whether its table still holds that model, and may be read, is asked again
whenever the caller's point of view has changed: so once for each statement, and not for each row.
"""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from pgclust_engine.backend import lifetimes, spi, statement
from pgclust_engine.backend.outcomes import failed
from pgclust_engine.backend.point_of_view import point_of_view
from pgclust_engine.backend.points.prediction import NO_CLUSTER, cluster_in
from pgclust_engine.backend.session import kept_models
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.call import Call
from pgclust_engine.database.writing import model_table
from pgclust_engine.pipeline.models.opened import KEPT_SHARE, OpenModel
from pgclust_engine.runtime.errors import DatabaseError
from pgclust_engine.tasks.models import load_model

_MOST_NAMES = 1024
# The keys of this module's actions in `lifetimes`. Those of aggregates are positive.
_TRIM, _FORGET = -1, -2
# A view or a policy can show other rows at any moment, such as after a SET. It runs under the caller's search_path.
_PLAIN_TABLE = """
    SELECT oid, pg_catalog.format('%s.%I', relnamespace::pg_catalog.regnamespace, relname) AS sql
    FROM pg_catalog.pg_class
    WHERE oid OPERATOR(pg_catalog.=) pg_catalog.to_regclass($1) AND relkind OPERATOR(pg_catalog.=) 'r'
        AND NOT relhassubclass AND NOT pg_catalog.row_security_active(oid)"""


@dataclass(slots=True)
class _Seen:
    """The table that a name meant, and the version of the model in it, from some point of view."""

    table: int
    version: str
    point_of_view: object


_by_name: dict[str, _Seen] = {}
# Names that have meant a model, and so are well-formed.
_known_names: set[str] = set()


def cluster_of(name: str | None, point: bytes | None, point_type: int | None) -> int:
    """Return the point's cluster, or `NO_CLUSTER`."""
    if name is None or point is None or point_type is None:
        return NO_CLUSTER
    try:
        seen, now = _by_name.get(name), point_of_view()
        model = kept_models.get(seen.table) if seen and seen.point_of_view == now else None
        if model is None or seen is None or model.version is not seen.version:
            model = _look_up(name, now)
        return cluster_in(model, point, point_type)
    except Exception as error:
        return failed(error)


def _look_up(name: str, now: object) -> OpenModel:
    """Find the model that a name now means, and open it unless it is kept."""
    running = statement.current()
    kept_bytes = KEPT_SHARE * running.budget.limit
    # Until the statement ends, its models may take all of its memory.
    lifetimes.after_statement(_TRIM, lambda _: kept_models.trim(kept_bytes))
    lifetimes.after_transaction(_FORGET, lambda _: _by_name.clear())
    if max(len(_known_names), len(_by_name)) >= _MOST_NAMES:
        _known_names.clear()
        _by_name.clear()
    table, model = _unchanged(name) if name in _known_names else (None, None)
    if model is None:
        kept_models.trim(running.budget.free / 2)
        model = running.run("cluster_of", Arguments({}), partial(_open, name))
        _known_names.add(name)
        table, _ = _unchanged(name)
    if table is not None:
        kept_models[table] = kept_models.pop(table, model)
        _by_name[name] = _Seen(table, model.version, now)
    return model


def _open(name: str, call: Call) -> OpenModel:
    hint = "The first argument is a model's name, or a fit such as dbscan_fit(...) OVER ()."
    return load_model(model_table.find_model(call.session, name, hint), call.job)


def _unchanged(name: str) -> tuple[int | None, OpenModel | None]:
    """The plain table that a name means and its kept model, if the caller may read just that model there."""
    try:
        for table in spi.execute_again(_PLAIN_TABLE, name.strip()):
            if (model := kept_models.get(table["oid"])) is not None:
                with spi.calling_postgresql():
                    (row,) = _version_plan(table["sql"]).execute()
                if row["version"] == model.version:
                    return table["oid"], model
    except DatabaseError as error:
        # Opening the model anew says what is wrong.
        if not error.sqlstate.startswith("42"):
            raise
    return None, None


@lru_cache(_MOST_NAMES)
def _version_plan(table: str) -> Any:
    return spi.prepare(model_table.version_query(table, is_plain=True))
