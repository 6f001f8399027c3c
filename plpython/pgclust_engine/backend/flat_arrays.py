"""Reading a table's short arrays of floats with one copy of each.

Every function of an array copies it first, so asking SQL for its shape costs more than reading it. The stored bytes
tell the shape too. If they show anything but a flat array of the expected length, the caller reads the usual way.
"""

import numpy as np

from pgclust_engine.backend import codec
from pgclust_engine.database.session import Batch, Form, Select, Session


def read_flat_arrays(session: Session, select: Select, dims: int) -> Batch | None:
    """Return what `read_batch` would. None unless there are `stored` arrays, each NULL or flat with `dims` numbers."""
    arrays = next((field for field in select.fields if field.stored), None)
    if arrays is None:
        return None
    layout = codec.flat_array(codec.float_type(arrays), dims)
    # A NULL becomes zeros, and an array of another size is left out.
    value = rf"""CASE WHEN pgclust.stored_size({arrays.stored}) OPERATOR(pg_catalog.=) {layout.itemsize}
                      THEN pgclust.bytes({arrays.stored})
                      WHEN {arrays.stored} IS NULL THEN E'\\x{"00" * layout.itemsize}' END"""
    fields = [field for field in select.fields if field.name not in (arrays.name, "length")]
    fields.append(arrays._replace(expression=value, type="pg_catalog.bytea", form=Form.BYTES))
    batch = session.read_batch(select._replace(fields=fields))
    if not batch.count:
        return batch
    rows = np.frombuffer(batch[arrays.name] or b"", layout)
    if len(rows) < batch.count or rows["offset"].any() or (rows["dimensions"] > 1).any():
        return None
    present = rows["length"] > 0
    numbers = rows["values"] if present.all() else rows["values"][present]
    batch.columns.update({"length": rows["length"].copy(), arrays.name: lambda count, dims: numbers})
    return batch
