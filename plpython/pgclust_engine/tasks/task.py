"""What stands behind one SQL function, or a few that share their work."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from pgclust_engine.common.signature import Signature
from pgclust_engine.database.call import Call
from pgclust_engine.pipeline.fit import Record
from pgclust_engine.pipeline.results import Result
from pgclust_engine.runtime.errors import InvalidParameter


def _no_result(call: Call) -> NoReturn:
    raise InvalidParameter(f"{call.name} has no result of this kind")


@dataclass(frozen=True)
class Task:
    """Functions' signatures, and what computes their results. Reading a result runs no SQL."""

    signatures: Sequence[Signature]
    # For a function with a row for each source row, and for any other.
    labels: Callable[[Call], Iterable[Result]] = _no_result
    records: Callable[[Call], Iterable[Record]] = _no_result
    # Whether it changes the caller's tables.
    writes: bool = False

    def signature_of(self, call: Call) -> Signature:
        """Tell which function asks for a call's labels, by the values that it passes beside its arguments."""
        given = call.arguments.values.items()
        labelling = [function for function in self.signatures if function.returns_labels]
        return next((function for function in labelling if function.fixed.items() <= given), labelling[0])
