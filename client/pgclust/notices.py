"""The messages of a call, from either engine."""

from typing import NamedTuple


class Notice(NamedTuple):
    """One message. psycopg's own object is valid only while its handler runs."""

    severity: str | None
    message: str | None
    detail: str | None
    hint: str | None

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (self.message, self.detail, self.hint)))
