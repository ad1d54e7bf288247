"""How a request is written and its answer read. Sending it is left to the sync and the async client."""

from __future__ import annotations

import base64
import dataclasses
import json
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import httpx

from .errors import ErrorKind, ToolcribError
from .types import Json

try:
    from opentelemetry.propagate import inject as _inject_trace_context
except ImportError:
    _inject_trace_context = None  # type: ignore[assignment]

T = TypeVar("T")

# The server ends a call that takes too long, so this only has to notice a server that is gone.
TIMEOUT = httpx.Timeout(300, connect=10)

_KINDS: dict[int, ErrorKind] = {401: "unauthenticated", 403: "forbidden", 404: "not-found", 409: "refused"}


@dataclasses.dataclass
class Exchange(Generic[T]):
    """One request, and what to make of its answer."""

    method: str
    path: str
    input: Json
    headers: Mapping[str, str]
    finish: Callable[[Any], T]


class Server:
    """A server's address and the token for it."""

    def __init__(self, url: str, token: str | None) -> None:
        if not isinstance(url, str) or not url.startswith(("http://", "https://")):
            raise invalid_option("url: Start it with http:// or https://.")
        self._url = url.rstrip("/")
        if self._url.endswith("/v1"):
            raise invalid_option("url: Leave out /v1.")
        # A token that was read from a file ends in a line break, and httpx's error for that would show the token.
        token = (token or "").strip()
        if " " in token or not (token.isascii() and token.isprintable()):
            raise invalid_option('token: Give the token alone, without "Bearer" or any space.')
        self._headers = {"authorization": f"Bearer {token}"} if token else {}

    def request(self, exchange: Exchange[Any]) -> Json:
        """The arguments of httpx's ``request``."""
        headers = {**self._headers, **exchange.headers}
        if _inject_trace_context is not None:
            _inject_trace_context(headers)
        given = {key: value for key, value in exchange.input.items() if value is not None}
        request = {"method": exchange.method, "url": self._url + exchange.path, "headers": headers}
        if exchange.method in ("GET", "DELETE"):
            return {**request, "params": given or None}
        headers["content-type"] = "application/json"
        try:
            return {**request, "content": json.dumps(given, default=plain_data, allow_nan=False)}
        except (TypeError, ValueError) as error:
            raise ToolcribError("invalid", "invalid_json", f"The request cannot be written as JSON: {error}") from error

    def answer(self, exchange: Exchange[T], response: httpx.Response) -> T:
        media_type = response.headers.get("content-type", "")
        status = response.status_code
        if media_type.startswith("application/problem+json"):
            problem = response.json()
            kind = _KINDS.get(status, "invalid" if status < 500 else "unavailable")
            raise ToolcribError(kind, problem["code"], problem["detail"], problem.get("details"))
        if status < 300 and media_type.startswith("application/json"):
            return exchange.finish(response.json())
        message = f"{self._url} answered HTTP {status}, and not as a toolcrib server does."
        raise ToolcribError("unavailable", "unreachable", message)

    def failure(self, error: httpx.RequestError) -> ToolcribError:
        if isinstance(error, (httpx.ConnectError, httpx.ConnectTimeout)):
            problem = f"No toolcrib server answers at {self._url}"
        else:
            problem = f"The answer from {self._url} broke off, so the request may have taken effect"
        return ToolcribError("unavailable", "unreachable", f"{problem} ({str(error) or type(error).__name__}).")


def plain_data(value: Any) -> Any:
    """What JSON can hold of an object that it does not know, such as the Pydantic models of the providers' SDKs."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    raise TypeError(f"it holds a {type(value).__name__}.")


def invalid_option(message: str) -> ToolcribError:
    return ToolcribError("invalid", "invalid_option", message)
