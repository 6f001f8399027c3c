"""Which of some columns are a longitude and a latitude, by their names."""

import re
from collections.abc import Sequence
from itertools import permutations

from pgclust_engine.database.catalog import Column
from pgclust_engine.runtime.errors import InvalidParameter

LONGITUDE, LATITUDE = "longitude", "latitude"

_WORD = re.compile(r"[A-Z]?[a-zä]+|[A-ZÄ]+(?![a-z])")
# Words that mean nothing else, in English and its neighbours.
_SURE = {LONGITUDE: re.compile(r"lon|lng|long|.*longitud.*"), LATITUDE: re.compile(r"lat|.*latt?itud.*")}
# These tell only where the columns are known to be coordinates: "latency" and "salon" are none.
_LIKELY = {
    LONGITUDE: re.compile(r"lon.*|.*long?|.*lng.*|.*l(ä|ae?)nge.*"),
    LATITUDE: re.compile(r"lat.*|.*lat|.*breite.*"),
}


def axes_by_name(names: Sequence[str], are_coordinates: bool = False) -> list[str | None]:
    """Return for each name the axis that it says, as `lng`, `pickup_lat` and `decimalLatitude` do; else None."""
    axes = [_axis(name, _SURE) for name in names]
    unknown = [at for at, axis in enumerate(axes) if axis is None]
    candidates = [at for at in unknown if re.search("(?i)lat|lon|lng", names[at])]
    for latitude, longitude in permutations(candidates[:16], 2):
        if _are_twins(names[latitude].lower(), names[longitude].lower()):
            axes[latitude], axes[longitude] = LATITUDE, LONGITUDE
    if are_coordinates and not any(axes):
        likely = [_axis(name, _LIKELY) for name in names]
        return likely if len(set(likely)) == len(likely) else axes
    return axes


def _axis(name: str, patterns: dict[str, re.Pattern[str]]) -> str | None:
    words = [word.lower() for word in _WORD.findall(name)]
    found = [axis for axis, pattern in patterns.items() if any(map(pattern.fullmatch, words))]
    return found[0] if len(found) == 1 else None


def _are_twins(latitude: str, longitude: str) -> bool:
    """Whether two names differ only in the axis, as gpslat and gpslon do."""
    return any(
        longitude == latitude[: found.start()] + other + latitude[found.end() :]
        for found in re.finditer("lat", latitude)
        for other in ("lon", "lng", "long")
    )


def longitude_first(columns: list[Column]) -> list[Column]:
    """Put two columns of coordinates in the engine's order. If their names say nothing, they are in it already."""
    if len(columns) != 2:
        return columns
    first, second = axes_by_name([column.name for column in columns], are_coordinates=True)
    if first and first == second:
        raise InvalidParameter(
            f'columns "{columns[0].name}" and "{columns[1].name}" are both named like a {first}'
        )
    return columns[::-1] if first == LATITUDE or second == LONGITUDE else columns
