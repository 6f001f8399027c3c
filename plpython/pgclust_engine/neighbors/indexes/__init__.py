"""The indexes, each behind `neighbors.index.Index`, and the choice among them."""

from pgclust_engine.neighbors.index import Index, Request
from pgclust_engine.neighbors.indexes.few_rows import FewRowsIndex
from pgclust_engine.neighbors.indexes.gist import GistIndex
from pgclust_engine.neighbors.indexes.grid import GridIndex
from pgclust_engine.neighbors.indexes.kdtree import KDTreeIndex
from pgclust_engine.neighbors.indexes.products import ProductIndex
from pgclust_engine.neighbors.indexes.scan import ScanIndex
from pgclust_engine.runtime.errors import NotSupported
from pgclust_engine.runtime.job import Job

# In order of preference.
INDEXES: tuple[type[Index], ...] = (GistIndex, FewRowsIndex, ProductIndex, GridIndex, KDTreeIndex, ScanIndex)
METHODS = ("auto", *dict.fromkeys(index.method for index in INDEXES))


def build_index(request: Request, job: Job, method: str = "auto") -> Index:
    """Build the first index of a method that suits the request, or else that method's last."""
    named = [index for index in INDEXES if method in ("auto", index.method)]
    chosen = next((index for index in named if index.suits(request)), named[-1])
    if request.shapes and not chosen.takes_shapes:
        raise NotSupported(
            f'method "{method}" cannot cluster lines or polygons',
            hint="Use method => 'gist' or 'auto', without rho.",
        )
    return chosen(request, job)
