"""What the three adapters share: the tools for one step of a framework's loop, and running one call."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from . import aio
from ._http import Exchange, T
from ._sync import Task
from ._task import Shown
from .errors import ToolcribError
from .types import Json

AnyTask = Task | aio.Task

# A framework may be talking to any provider. So the strictest count holds, and Anthropic's rules for schemas.
_MAX_TOOLS = 128


@dataclass
class Tool:
    name: str
    description: str
    schema: Json


@dataclass
class Image:
    media_type: str
    base64: str


@dataclass
class Reply:
    text: str
    images: list[Image]
    is_error: bool


@dataclass
class Step:
    """One pass of a framework's loop."""

    task: AnyTask
    shown: Shown
    pauses: bool

    @property
    def tools(self) -> list[Tool]:
        tools = self.shown.answer["tools"]
        return [Tool(tool["name"], tool.get("description", ""), tool["input_schema"]) for tool in tools]

    def may_pause(self, name: str) -> bool:
        """Whether a policy asks for the approval of any call of this tool, and the host wants to pause for that."""
        tool = self._loaded(name)
        return self.pauses and tool is not None and tool["id"] in self.shown.answer.get("mayNeedApproval", [])

    def ask(self, name: str, arguments: Any) -> Json | None:
        """Who must approve this call, if the run is to pause for it. An operator is asked now, and nothing runs."""
        return send(self.task, self._question(name, arguments)) if self.may_pause(name) else None

    async def aask(self, name: str, arguments: Any) -> Json | None:
        return await asend(self.task, self._question(name, arguments)) if self.may_pause(name) else None

    def call(self, id: str | None, name: str, arguments: Any, is_approved: bool) -> Reply:
        try:
            return _reply_of(send(self.task, self._run(id, name, arguments, is_approved)))
        except ToolcribError as error:
            return _unanswered(error)

    async def acall(self, id: str | None, name: str, arguments: Any, is_approved: bool) -> Reply:
        try:
            return _reply_of(await asend(self.task, self._run(id, name, arguments, is_approved)))
        except ToolcribError as error:
            return _unanswered(error)

    def _loaded(self, name: str) -> Json | None:
        return next((tool for tool in self.shown.state["tools"] if tool["name"] == name), None)

    def _question(self, name: str, arguments: Any) -> Exchange[Json | None]:
        tool = self._loaded(name) or {}
        body = {"handle": tool["handle"], "arguments": arguments}
        headers = self.task._headers_at(self.shown.options)
        return Exchange("POST", "/v1/approvals", body, headers, lambda to: {"tool": tool["id"], **to} if to else None)

    def _run(self, id: str | None, name: str, arguments: Any, is_approved: bool) -> Exchange[list[Any]]:
        call = {"type": "tool_use", "id": id or "", "name": name, "input": arguments}
        # A conversation that is resumed twice from one saved state runs its approved call once.
        key = sha256(json.dumps(call, sort_keys=True).encode()).hexdigest() if is_approved and id else None
        return self.task._run(self.shown, [call], key, is_approved)


def open_step(task: AnyTask, options: Mapping[str, Any], history: Sequence[Any], request: str | None) -> Step:
    return Step(task, send(task, _turn(task, options, history, request)), options.get("pause", False))


async def aopen_step(task: AnyTask, options: Mapping[str, Any], history: Sequence[Any], request: str | None) -> Step:
    return Step(task, await asend(task, _turn(task, options, history, request)), options.get("pause", False))


def _turn(task: AnyTask, options: Mapping[str, Any], history: Sequence[Any], request: str | None) -> Exchange[Shown]:
    query = request if options.get("query") is True else options.get("query")
    given = {key: value for key, value in options.items() if key != "pause"}
    return task._turn("anthropic", {"max_tools": _MAX_TOOLS, **given, "query": query, "history": history})


def task_for(task: AnyTask | Callable[[Any], AnyTask], context: Any) -> AnyTask:
    made = task(context) if callable(task) else task
    if not isinstance(made, (Task, aio.Task)):
        raise ToolcribError("invalid", "invalid_task", "This is not a task. Make one with crib.task().")
    return made


def send(task: AnyTask, exchange: Exchange[T]) -> T:
    if isinstance(task, aio.Task):
        message = "A task from toolcrib.aio needs an agent that is run with await. Use toolcrib.connect for this one."
        raise ToolcribError("invalid", "invalid_task", message)
    return task._send(exchange)


async def asend(task: AnyTask, exchange: Exchange[T]) -> T:
    if isinstance(task, aio.Task):
        return await task._send(exchange)
    return await asyncio.to_thread(task._send, exchange)


def _reply_of(replies: list[Any]) -> Reply:
    content = replies[0]["content"]
    blocks: list[Json] = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return Reply(
        text="\n".join(block["text"] for block in blocks if block["type"] == "text"),
        images=[Image(b["source"]["media_type"], b["source"]["data"]) for b in blocks if b["type"] == "image"],
        is_error=replies[0].get("is_error", False),
    )


def _unanswered(error: ToolcribError) -> Reply:
    """For a call that got no answer. The error may name the gateway's address, which is not for a model."""
    if error.kind in ("forbidden", "unauthenticated"):
        text = f"forbidden: {error}"
    elif error.kind == "invalid":
        text = f"invalid_arguments: {error}"
    else:
        text = (
            "unavailable: The tool gateway did not answer. The call may have taken effect: check before repeating it."
        )
    return Reply(text, [], is_error=True)
