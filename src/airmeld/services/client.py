"""The one HTTP layer: keys, pace, retries, redirects and the budget."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx

from airmeld.errors import InputError
from airmeld.services import clock
from airmeld.services.keys import Key, blotted, kept_out_of_logs
from airmeld.version import __version__

log = logging.getLogger(__name__)

ATTEMPTS = 5
LONGEST_WAIT = 3600
MAX_REPLY_BYTES = 256 << 20
_MOST_REDIRECTS = 5
_TIMEOUT = httpx.Timeout(300, connect=20)  # AQS takes minutes over a large request.
_trusted_certificates = cache(httpx.create_ssl_context)  # They are slow to load.


@dataclass(frozen=True)
class Api:
    """What the HTTP layer needs to know of a service."""

    name: str
    url: str
    keys: tuple[Key, ...] = ()
    pause: float = 1
    """Seconds from one reply to the next request."""
    pauses_first: bool = False
    """Whether the first request waits too, in case another run has only just ended."""
    complaint: Callable[[Any], object] = lambda document: None
    """What a reply says has gone wrong, whatever its status."""
    temporary: str = "(?!)"
    """A pattern for the complaints that are worth another try."""
    too_large: str = "(?!)"
    """A pattern for those that a shorter span would cure."""

    @property
    def url_variable(self) -> str:
        return f"AIRMELD_{self.name.upper()}_URL"


class RefusedError(InputError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class TooLargeError(InputError):
    """A shorter span may succeed."""


class _TemporaryError(Exception):
    """Another try may succeed."""


class Client:
    def __init__(self, api: Api, http: httpx.Client, budget: int) -> None:
        self.requests, self.points = 0, 0
        self._api, self._http, self._budget = api, http, budget
        self._next_turn = clock.now() + api.pause * api.pauses_first

    def get(
        self,
        path: str,
        query: Mapping[str, Any] | None = None,
        *,
        price: int = 0,
        parse: Callable[[bytes], Any] = json.loads,
    ) -> Any:
        """The parsed reply. `price` is the most that it can cost, and is added to `points`."""
        for attempt in range(1, ATTEMPTS + 1):
            self.require_points(price)
            self._wait_for_turn()
            try:
                return self._attempt(self._request(path, query or {}), price, parse)
            except _TemporaryError as error:
                cause = self._quoted(error)
            except httpx.HTTPError as error:
                cause = f"the connection failed ({self._quoted(error) or type(error).__name__})"
            self._next_turn = max(self._next_turn, clock.now() + max(2**attempt, self._api.pause))
            if attempt < ATTEMPTS:
                wait = self._next_turn - clock.now()
                log.info(f"{self._api.name}: {cause}. The next try is in {wait:.0f} s.")
        # Raised out here, since the errors of httpx hold the request, and so the key.
        raise InputError(f"{cause}, at the last of {ATTEMPTS} tries. Try again later.")

    def require_points(self, price: int) -> None:
        if price and self.points + price > self._budget:
            raise InputError(
                f"this could cost {self.points + price:,} points, and the budget is "
                f"{self._budget:,}. Ask for less, or raise --budget."
            )

    def _wait_for_turn(self) -> None:
        wait = self._next_turn - clock.now()
        if wait > LONGEST_WAIT:
            raise InputError(f"it asks for a wait of {wait / 3600:.1f} hours. Try again then.")
        if wait > 0:
            clock.sleep(wait)

    def _request(self, path: str, query: Mapping[str, Any]) -> httpx.Request:
        params, headers = dict(query), dict[str, str]()
        for key in self._api.keys:
            key.check()
            if key.value:
                (params if key.in_query else headers)[key.sent_as] = key.value
        return self._http.build_request("GET", path, params=params, headers=headers)

    def _attempt(self, request: httpx.Request, price: int, parse: Callable[[bytes], Any]) -> Any:
        self.requests += 1
        self.points += price  # A reply that is lost on its way may still be charged for.
        try:
            response, body = self._send(request)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            self.points -= price
            raise
        self._next_turn = clock.now() + max(self._api.pause, _wait_asked(response.headers))
        document = complaint = None
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            document = parse(body)
            complaint = self._api.complaint(document)
        if response.is_success and not complaint:
            if document is None:
                raise _TemporaryError("its reply cannot be read")
            return document
        self.points -= price
        said = self._quoted(complaint or body.decode(errors="replace")) or "no reason given"
        raise self._error(response.status_code, f"it answered {response.status_code} ({said})")

    def _send(self, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        for _ in range(_MOST_REDIRECTS):
            response, body = self._http.send(request, stream=True), bytearray()
            try:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise TooLargeError(
                            f"a reply may hold {MAX_REPLY_BYTES >> 20} MB. Give a smaller --bbox."
                        )
            finally:
                response.close()
            if not (onward := response.next_request):
                return response, bytes(body)
            is_elsewhere = _origin(onward.url) != _origin(request.url)
            if is_elsewhere and any(key.value for key in self._api.keys):
                raise InputError(
                    f"it redirects to {self._quoted(_origin(onward.url))}, which is not given your "
                    f"key. If you trust that address, put it in {self._api.url_variable}."
                )
            request = onward
        raise InputError(f"it redirects without end. Check {self._api.url_variable}.")

    def _error(self, status: int, cause: str) -> Exception:
        if re.search(self._api.too_large, cause):
            return TooLargeError(f"{cause}. Give a smaller --bbox.")
        if status in (408, 429) or status >= 500 or re.search(self._api.temporary, cause):
            return _TemporaryError(cause)
        remedy = "Check the options"
        if status == 402:
            remedy = "Add points or credit to your account"
        elif self._api.keys and (status in (401, 403) or re.search("(?i)key|authentic", cause)):
            remedy = f"Check {' and '.join(key.variable for key in self._api.keys)}"
        return RefusedError(f"{cause}. {remedy}.", status)

    def _quoted(self, said: object) -> str:
        """Another's words, on one short line. Keys go first, so that none is cut in half."""
        text = blotted(str(said), self._api.keys)
        return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()[:300]


@contextmanager
def connected(api: Api, budget: int) -> Iterator[Client]:
    url = None
    with suppress(httpx.InvalidURL):
        url = httpx.URL(os.environ.get(api.url_variable) or api.url)
    if url is None or url.scheme not in ("http", "https") or not url.host:
        raise InputError(f"{api.url_variable} is not an address. Write it like {api.url}.")
    try:
        http = httpx.Client(
            base_url=url,
            headers={"User-Agent": f"airmeld/{__version__}"},
            timeout=_TIMEOUT,
            verify=_trusted_certificates(),
        )
    except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
        raise InputError(
            f"no connection can be set up ({error}). Check HTTPS_PROXY, ALL_PROXY and "
            "SSL_CERT_FILE."
        ) from None
    with kept_out_of_logs(api.keys), http:
        yield Client(api, http, budget)


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _wait_asked(headers: httpx.Headers) -> float:
    """`Retry-After` is in seconds, or a date. OpenAQ also tells when its quota is used up."""
    asked = headers.get("retry-after", "")
    if not asked and headers.get("x-ratelimit-remaining") == "0":
        asked = headers.get("x-ratelimit-reset", "")
    if re.fullmatch(r"\d+(\.\d+)?", asked):
        return float(asked)
    with suppress(ValueError):
        return parsedate_to_datetime(asked).timestamp() - clock.now()
    return 0
