"""Exceptions as the JSON that pgclust.fail() raises, which spares them PL/Python's prefix and traceback."""

import json
import traceback

import plpy

from pgclust_engine.backend import encoding
from pgclust_engine.runtime.errors import LimitExceeded, MemoryLimit, UserError


def sqlstate(error: Exception) -> str | None:
    """The SQLSTATE of an error from a statement."""
    if not isinstance(error, plpy.SPIError) or not hasattr(error, "spidata"):
        return None
    return "".join(chr((error.spidata[0] >> 6 * place & 0x3F) + ord("0")) for place in range(5))


def describe(error: Exception) -> str:
    frames = error.__traceback__
    if isinstance(error, MemoryError):
        error = MemoryLimit("out of memory", hint="Lower pgclust.max_memory to what the machine has free.")
    elif isinstance(error, RecursionError):
        error = LimitExceeded("an argument is nested too deeply")
    if isinstance(error, UserError):
        fields = [error.sqlstate, error.message, error.detail, error.hint]
    elif code := sqlstate(error):
        texts = [str(error), *error.spidata[1:3]]  # type: ignore[attr-defined]
        fields = [code, *(text and encoding.from_server(text) for text in texts)]
    elif isinstance(error, plpy.Error) and "cancel" in str(error):
        # plpy.notice() reports a cancel that arrives while it sends as a plain error.
        fields = ["57014", str(error), None, None]
    else:
        place = traceback.extract_tb(frames)[-1]
        detail = f"{type(error).__name__} in {place.name}, line {place.lineno}."
        fields = ["XX000", f"internal error in pgclust: {error}", detail, "Please report this."]
    # The frames hold the call's arrays, and a reference cycle would keep them until the next collection.
    traceback.clear_frames(frames)
    cleaned = [field and field.replace("\0", "").encode(errors="replace").decode() for field in fields]
    return json.dumps(
        dict(zip(("sqlstate", "message", "detail", "hint"), cleaned, strict=True)), ensure_ascii=False
    )
