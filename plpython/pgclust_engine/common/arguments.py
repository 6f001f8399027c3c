"""A call's arguments as they arrive from SQL, with the checks that every function shares."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pgclust_engine.runtime.errors import InvalidParameter, LimitExceeded, NullValue, unrecognized

MAX_INTEGER = 2**31 - 1
# Options that go with an argument, in every function that has it. They are read after the unknown ones are rejected.
_READER_OPTIONS = {"features": "z", "params": "param_types"}
_SCIKIT_LEARN_NAMES = {
    "min_samples": "min_points",
    "n_clusters": "k",
    "n_components": "k",
    "random_state": "seed",
    "sample_weight": "weight_column",
}
_BOOLEANS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


class Arguments:
    """Checked access to arguments. They get their defaults in SQL; keys of `options` pass theirs here."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values
        self._asked: dict[str, None] = {}
        self._asked_later: tuple[str, ...] = ()
        self._options: Arguments | None = None

    @property
    def options(self) -> "Arguments":
        """The keys of the argument `options`, as arguments of their own."""
        if self._options is None:
            self._options = parse_options(self.values.get("options"))
            later = (key for name, key in _READER_OPTIONS.items() if name in self.values)
            self._options._asked_later = tuple(later)
        return self._options

    def reject_unknown(self) -> None:
        """Fail on a key that nothing has asked for."""
        known = self._asked | dict.fromkeys(self._asked_later)
        for key in self.values:
            if key not in known:
                raise unrecognized("option", key, known)

    def given(self, name: str) -> bool:
        """Whether an argument is there and not NULL."""
        self._asked[name] = None
        return self.values.get(name) is not None

    def _value(self, name: str, default: Any) -> Any:
        if self.given(name):
            return self.values[name]
        if default is None:
            raise NullValue(f"{name} must not be null")
        return default

    def text(self, name: str) -> str:
        """Read text that must be given."""
        value = self._value(name, None)
        if not isinstance(value, str):
            raise InvalidParameter(f"{name} must be text, not {value}")
        return value

    def optional_text(self, name: str) -> str | None:
        """Read text, or None for NULL."""
        return self.text(name) if self.given(name) else None

    def choice(self, name: str, choices: Sequence[str], default: str | None = None) -> str:
        """Read one of `choices`, in any case."""
        value = self._value(name, default)
        folded = str(value).strip().lower()
        if folded not in choices:
            raise unrecognized(name, value, choices)
        return folded

    def boolean(self, name: str, default: bool | None = None) -> bool:
        """Read true or false, as PostgreSQL's settings spell them."""
        value = self._value(name, default)
        folded = str(value).strip().lower()
        if folded not in _BOOLEANS:
            raise InvalidParameter(f"{name} must be true or false, not {value}")
        return _BOOLEANS[folded]

    def number(
        self, name: str, low: float = -math.inf, high: float = math.inf, default: float | None = None
    ) -> float:
        """A finite number from `low` to `high`."""
        number = as_number(name, self._value(name, default))
        if not math.isfinite(number):
            raise InvalidParameter(f"{name} must be finite, not {show(number)}")
        if number < low:
            raise InvalidParameter(f"{name} must be at least {show(low)}, not {show(number)}")
        if number > high:
            raise InvalidParameter(f"{name} must be at most {show(high)}, not {show(number)}")
        return number

    def positive(self, name: str, default: float | None = None) -> float:
        """Read a finite number above zero."""
        number = as_number(name, self._value(name, default))
        if not 0 < number < math.inf:
            raise InvalidParameter(f"{name} must be positive and finite, not {show(number)}")
        return number

    def integer(self, name: str, low: int, high: int = MAX_INTEGER, default: int | None = None) -> int:
        """Read a whole number from `low` to `high`."""
        number = self.number(name, low, high, default)
        if not number.is_integer():
            raise InvalidParameter(f"{name} must be a whole number, not {show(number)}")
        return int(number)

    def optional_positive(self, name: str) -> float | None:
        """Read a finite number above zero, or None for NULL."""
        return self.positive(name) if self.given(name) else None

    def optional_integer(self, name: str, low: int, high: int = MAX_INTEGER) -> int | None:
        """Read a whole number from `low` to `high`, or None for NULL."""
        return self.integer(name, low, high) if self.given(name) else None

    def seed(self) -> int:
        """Any SQL integer, as a seed that NumPy accepts."""
        return self.integer("seed", -MAX_INTEGER - 1) % 2**32


def parse_json(text: str | None, what: str, decimal: type = float) -> Any:
    """Parse the caller's JSON, in which PostgreSQL allows more than Python does. `what` is what an error calls it."""
    try:
        return json.loads(text or "null", parse_float=decimal)
    except (ValueError, RecursionError):
        raise InvalidParameter(f"{what} holds too long a number or too deep a nesting") from None


def parse_options(options: Any) -> Arguments:
    """Turn a JSON object into arguments, with its keys in lower case."""
    if options is not None and not isinstance(options, dict):
        raise InvalidParameter("options must be a JSON object", hint="""For example, '{"name": 1}'.""")
    folded: dict[str, Any] = {}
    for key, value in (options or {}).items():
        name = key.strip().lower()
        if name in folded:
            raise InvalidParameter(f'option "{key}" is given twice')
        if name in _SCIKIT_LEARN_NAMES:
            raise InvalidParameter(
                f'unrecognized option "{key}"',
                hint=f"In pgclust that argument is called {_SCIKIT_LEARN_NAMES[name]}.",
            )
        folded[name] = value
    return Arguments(folded)


def dimension_limit(
    name: str, limit: int, hint: str, detail: str | None = None
) -> Callable[[int, object], None]:
    """Make an algorithm's `check_dimensions`, which refuses more dimensions than `limit`."""

    def check(dims: int, parameters: object) -> None:
        if dims > limit:
            raise LimitExceeded(
                f"{name} takes at most {limit} dimensions, not {dims}", detail=detail, hint=hint
            )

    return check


def as_number(name: str, value: Any) -> float:
    """Convert a value to a float. NaN and Infinity arrive as text, as may any number that a user quoted."""
    try:
        return float(str(value))
    except ValueError:
        raise InvalidParameter(f"{name} must be a number, not {value}") from None


def show(number: float) -> str:
    """A number as PostgreSQL prints it."""
    return f"{number:.15g}".replace("nan", "NaN").replace("inf", "Infinity")
