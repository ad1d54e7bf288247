"""The same client as ``toolcrib.connect`` gives, with ``await``."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import httpx

from ._http import TIMEOUT, Exchange, Server, T
from ._task import BaseTask, BaseTurn, Shown
from .types import Format, Hit, TaskOptions, TurnOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Crib", "Task", "Turn", "connect"]


def connect(url: str, token: str | None = None, *, http: httpx.AsyncClient | None = None) -> Crib:
    """A client of a running server. Give ``http`` for a proxy, certificates or time-outs of your own."""
    return Crib(Server(url, token), http)


class Crib:
    """Keeps connections open, so make one and share it. It opens none until it is used."""

    def __init__(self, server: Server, http: httpx.AsyncClient | None) -> None:
        self._server = server
        self._http = http or httpx.AsyncClient(timeout=TIMEOUT)
        self._owns_http = http is None

    def task(self, **options: Unpack[TaskOptions]) -> Task:
        """Begins one conversation."""
        return Task(self, options)

    async def api(self, route: str, **input: Any) -> Any:
        """Any operation of the HTTP API, such as ``crib.api("GET /v1/status")``."""
        method, _, path = route.partition(" ")
        return await self._send(Exchange(method, path, input, {}, lambda answer: answer))

    async def close(self) -> None:
        if self._owns_http:
            await self._http.aclose()

    async def __aenter__(self) -> Crib:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _send(self, exchange: Exchange[T]) -> T:
        try:
            response = await self._http.request(**self._server.request(exchange))
        except httpx.RequestError as error:
            raise self._server.failure(error) from error
        return self._server.answer(exchange, response)


class Task(BaseTask):
    """One conversation's tools."""

    def __init__(self, crib: Crib, options: TaskOptions) -> None:
        super().__init__(options)
        self._send = crib._send

    async def search(
        self, query: str, *, category: str | None = None, limit: int | None = None, load: bool = True
    ) -> list[Hit]:
        """Finds the tools that fit a request. The next turn shows them, unless ``load`` is false."""
        return await self._send(self._search(query, category, limit, load))

    async def turn(self, format: Format, **options: Unpack[TurnOptions]) -> Turn:
        """The tools for the next model request: those already loaded, in their order, and then any new ones."""
        return Turn(self, await self._send(self._turn(format, options)))

    async def run(
        self, calls: Any, format: Format, *, idempotency_key: str | None = None, **options: Unpack[TurnOptions]
    ) -> list[Any]:
        """Runs calls that answer the latest turn when that is not at hand, as after ``save``. Repeat its options."""
        return await self._send(self._run(self._latest(format, options), calls, idempotency_key))

    async def call(
        self, id: str, arguments: Mapping[str, Any] | None = None, *, idempotency_key: str | None = None
    ) -> Any:
        """Calls a tool from your own code. It gives the result's data, whole, or raises with the call's code."""
        return await self._send(self._call(id, arguments, idempotency_key))

    async def approve(self, approval: str) -> None:
        """Gives the user's yes to a request in ``waiting`` that is theirs to decide."""
        await self._send(self._decide("approve", approval, None))

    async def reject(self, approval: str, reason: str | None = None) -> None:
        """Gives the user's no. The model is told the reason."""
        await self._send(self._decide("reject", approval, reason))

    async def resume(self, format: Format, **options: Unpack[TurnOptions]) -> list[Any]:
        """Runs the waiting calls again, and gives one reply for each. One that was approved runs only once."""
        return await self._send(self._resume(format, options))


class Turn(BaseTurn):
    """The tools for one model request, and the way to run the calls that answer it."""

    def __init__(self, task: Task, shown: Shown) -> None:
        super().__init__(shown)
        self._task = task

    async def run(self, calls: Any, *, idempotency_key: str | None = None) -> list[Any]:
        """Runs the calls against the versions that this turn showed. Each gets one reply, in order, errors included.

        An ``idempotency_key`` that is given again with the same calls keeps each write from running twice.
        """
        return await self._task._send(self._task._run(self._shown, calls, idempotency_key))
