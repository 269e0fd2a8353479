"""The error that the command prints as one line, with no traceback."""

import difflib
from collections.abc import Iterable
from pathlib import Path


class UserError(ValueError):
    """An invalid config, file or command. The message names the cause and, if there is one, the remedy."""


class CorruptFileError(UserError):
    def __init__(self, path: Path, cause: str, remedy: str = "restore it, or delete it to have it recomputed") -> None:
        super().__init__(f"{path} is corrupt ({cause}); {remedy}")
        self.path, self.cause = path, cause


def suggest_name(name: str, valid: Iterable[str]) -> str:
    """Format the nearest name in `valid`, or all of them if none is near, for an error message."""
    choices = list(valid)
    nearest = difflib.get_close_matches(name, choices, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(map(repr, choices))}"
