"""What `cluster_table` asks of a way of writing labels."""

from typing import Protocol

from pgclust_engine.database.marks import Mark
from pgclust_engine.database.reading.keys import Key
from pgclust_engine.database.source import Source
from pgclust_engine.database.writing.columns import LabelColumns
from pgclust_engine.database.writing.destination import Destination
from pgclust_engine.pipeline.labelling import Labelling


class Target(Protocol):
    """A place for labels. Its constructor locks it against other runs, and refuses what must not be overwritten."""

    # The table's name, and its columns for the labels.
    sql: str
    columns: LabelColumns
    # The table as an earlier run left it, with the columns of it that hold the source's key. None for a new one.
    table: Source | None
    key: Key
    # Where the table is not the source, and so must not be read by it.
    destination: Destination | None

    def prepare(self, labelling: Labelling) -> None:
        """Set aside what is to be written. It runs in the snapshot of the clustering."""

    def write(self, next_number: int) -> tuple[int, Mark]:
        """Write the labels, and mark the columns. Returns the number of rows written, and the label column's mark."""
