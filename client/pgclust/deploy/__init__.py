"""Puts the extension on a server: the private one, or the user's own.

Every module here imports on any system. What runs programs or changes files needs Unix: see `require_unix`.
"""

import os


class SetupError(Exception):
    """A failure whose message tells the user the cause and, where there is one, the fix."""


def require_unix(what: str, instead: str) -> None:
    """Refuse `what` on a system without Unix's users and file locks, and say what to do instead."""
    if not hasattr(os, "geteuid"):
        raise SetupError(f"{what} needs Linux or macOS\n{instead}")
