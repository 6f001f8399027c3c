"""Exceptions as the JSON that pgclust.fail() raises, which spares them PL/Python's prefix and traceback."""

import json
import traceback

from pgclust_engine.runtime.errors import Error, LimitExceeded, MemoryLimit


def describe(error: Exception) -> str:
    """Return an exception's SQLSTATE, message, detail and hint as JSON."""
    frames = error.__traceback__
    if isinstance(error, MemoryError):
        error = MemoryLimit("out of memory", hint="Lower pgclust.max_memory to what the machine has free.")
    elif isinstance(error, RecursionError):
        error = LimitExceeded("an argument is nested too deeply")
    if isinstance(error, Error):
        fields = [error.sqlstate, error.message, error.detail, error.hint]
    else:
        frame = traceback.extract_tb(frames)[-1]
        detail = f"{type(error).__name__} in {frame.name}, line {frame.lineno}."
        fields = ["XX000", f"internal error in pgclust: {error}", detail, "Please report this."]
    # The frames hold the call's arrays, and a reference cycle would keep them until the next collection.
    traceback.clear_frames(frames)
    cleaned = [field and field.replace("\0", "").encode(errors="replace").decode() for field in fields]
    names = ("sqlstate", "message", "detail", "hint")
    return json.dumps(dict(zip(names, cleaned, strict=True)), ensure_ascii=False)
