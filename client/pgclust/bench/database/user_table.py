"""A sample of the user's own table as arrays, read without writing to it."""

import re

import numpy as np
from psycopg import sql

from pgclust.api.arguments import quote
from pgclust.bench.database import wire
from pgclust.bench.datasets import Points
from pgclust.bench.errors import BenchError
from pgclust.connecting import Connection

AS_ARRAY = {
    "point": "ARRAY[{0}[0], {0}[1]]",
    "geometry": "ARRAY[ST_X({0}), ST_Y({0})]",
    "cube": "ARRAY(SELECT cube_ll_coord({0}, i) FROM generate_series(1, cube_dim({0})) AS i)",
    "vector": "{0}::real[]::float8[]",
    "halfvec": "{0}::real[]::float8[]",
}
COLUMNS = """
    SELECT attname, typname, typcategory::text,
           attname = 'id' OR EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary
                                                            AND attnum = ANY (indkey))
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"""


def _coordinates(connection: Connection, table: str, features: str) -> str:
    columns = {name: facts for name, *facts in connection.execute(COLUMNS, [table])}
    if features.strip() == "*":
        names = [name for name, (_, category, is_key) in columns.items() if category == "N" and not is_key]
    else:
        written = re.findall(r'(?:"[^"]*"|[^,])+', features)
        parsed = connection.execute("SELECT parse_ident(unnest(%s::text[]))", [written])
        names = [".".join(parts) for (parts,) in parsed]
    for name in names:
        if name not in columns:
            raise BenchError(f'column "{name}" of {table} does not exist')
    if names and all(columns[name][1] == "N" for name in names):
        return f"ARRAY[{', '.join(map(quote, names))}]::float8[]"
    if len(names) == 1:
        kind, category, _ = columns[names[0]]
        if template := "{0}::float8[]" if category == "A" else AS_ARRAY.get(kind):
            return template.format(quote(names[0]))
    raise BenchError(
        f'features "{features}" must be numeric columns, or one array, point, cube, vector or geometry'
    )


def read_sample(connection: Connection, table: str, features: str, limit: int | None) -> Points:
    """Read at most `limit` complete rows, in a random order so that every prefix is a sample too."""
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SELECT setseed(0)")
        ((quoted,),) = connection.execute("SELECT %s::regclass::text", [table])
        coordinates = _coordinates(connection, table, features)
        rows = f"(SELECT {coordinates} AS v FROM {quoted}) AS source WHERE cardinality(v) > 0"
        ((fewest, most),) = connection.execute(f"SELECT min(cardinality(v)), max(cardinality(v)) FROM {rows}")
        if fewest != most:
            raise BenchError(f"the rows of {table} have from {fewest} to {most} dimensions")
        sample = f"SELECT v FROM {rows} ORDER BY random() LIMIT {sql.quote(limit)}"
        values = f"(SELECT unnest(v) AS value FROM ({sample}) AS s) AS u"
        (flat,) = wire.export(connection, values, {"coalesce(value, 'NaN')": np.float64})
    points = flat.reshape(-1, most or 1)
    complete: Points = points[np.isfinite(points).all(axis=1)]
    if not len(complete):
        raise BenchError(f"{table} has no row with all of its features")
    return complete
