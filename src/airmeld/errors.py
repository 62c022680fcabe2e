"""The one error that users are meant to see."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class NeedsOptionError(InputError):
    """Input that one option would make usable. With `stand_in`, the rest can be looked at."""

    def __init__(self, message: str, option: str, stand_in: str) -> None:
        super().__init__(message)
        self.option, self.stand_in = option, stand_in

    def __reduce__(self) -> tuple[type, tuple[str, ...]]:
        return type(self), (str(self), self.option, self.stand_in)


def unknown(what: str, given: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the closest one suggested."""
    known = list(choices)
    close = get_close_matches(str(given), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {what} {given!r}.{hint} Choose from: {', '.join(known)}.")


def require_known(what: str, given: Iterable[str], choices: Collection[str]) -> None:
    for name in given:
        if name not in choices:
            raise unknown(what, name, choices)


@contextmanager
def concerning(name: str) -> Iterator[None]:
    """Put the name of a file in front of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        if not str(error).startswith(name):
            error.args = (f"{name}: {error}",)
        raise
