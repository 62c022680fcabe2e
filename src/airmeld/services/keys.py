"""Keys come from the environment, and are blotted out of any text that might be shown."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from airmeld.errors import InputError

# A filter sees only its own logger's records, so each is named.
_HTTP_LOGGERS = (
    "httpx",
    *(f"httpcore.{part}" for part in ("connection", "http11", "http2", "proxy", "socks")),
)


@dataclass(frozen=True)
class Key:
    variable: str
    sent_as: str
    in_query: bool = False
    """Otherwise it is a header."""
    is_optional: bool = False

    @property
    def value(self) -> str:
        return os.environ.get(self.variable, "").strip()

    def check(self) -> None:
        if not (self.value or self.is_optional):
            raise InputError(f"the environment has no {self.variable}. Set it to your own.")
        if not re.fullmatch(r"[ -~]*", self.value):
            raise InputError(f"{self.variable} holds a character that no key has. Copy it again.")


def blotted(text: str, keys: Iterable[Key]) -> str:
    """Without the keys, whether they are plain or escaped as in a URL or JSON."""
    for key in sorted(keys, key=lambda key: -len(key.value)):
        spellings = (
            letter if letter.isalnum() else rf"(?:\\?{re.escape(letter)}|%(?:25)?{ord(letter):02x})"
            for letter in key.value
        )
        if pattern := "".join(spellings):
            text = re.sub(pattern, f"<{key.variable}>", text, flags=re.IGNORECASE)
    return text


@contextmanager
def kept_out_of_logs(keys: Iterable[Key]) -> Iterator[None]:
    """httpx logs each URL, and httpcore the headers of each reply."""

    def blot(record: logging.LogRecord) -> bool:
        record.msg, record.args = blotted(record.getMessage(), keys), ()
        return True

    loggers = [logging.getLogger(name) for name in _HTTP_LOGGERS]
    for logger in loggers:
        logger.addFilter(blot)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(blot)
