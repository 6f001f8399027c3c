"""Puts the extension on a server: the private one, or the user's own."""


class SetupError(Exception):
    """A failure whose message tells the user the cause and, where there is one, the fix."""
