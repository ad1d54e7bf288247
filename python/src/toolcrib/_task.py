"""What a task asks of the server, written once for the sync and the async client."""

from __future__ import annotations

import base64
import copy
import json
import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ._http import Exchange, invalid_option, plain_data
from ._state import State
from .errors import ErrorKind, ToolcribError
from .types import Format, Hit, Json, Omission, TaskOptions, WaitingCall

_KINDS: dict[str, ErrorKind] = {
    "unknown_tool": "not-found",
    "invalid_arguments": "invalid",
    "forbidden": "forbidden",
    "unavailable": "unavailable",
    "timeout": "unavailable",
}


@dataclass
class Shown:
    """What one turn showed, which is all that the server needs to run the calls that answer it."""

    format: Format
    options: Mapping[str, Any]
    state: Json
    answer: Json


class BaseTurn:
    """The tools for one model request."""

    def __init__(self, shown: Shown) -> None:
        self._shown = shown
        self.tools: list[Any] = shown.answer["tools"]
        """Goes to the model as it is."""
        self.handles: list[str] = shown.answer["handles"]
        """The versions behind ``tools``, each as ``id@version#digest``."""
        self.omitted: list[Omission] = shown.answer["omitted"]


class BaseTask:
    def __init__(self, options: TaskOptions) -> None:
        self._headers = _statement_headers(options)
        self._state = State(options.get("state"))

    def save(self) -> Json:
        """What is loaded, as plain JSON for the ``state`` option. It holds no identity."""
        return copy.deepcopy(self._state.current)

    @property
    def waiting(self) -> list[WaitingCall]:
        """The model's calls that wait for a person's approval. They are part of what ``save`` gives."""
        return [
            WaitingCall(
                approval=call["approval"],
                by=call["by"],
                url=call.get("url"),
                call_id=call.get("callId"),
                tool=call["tool"]["id"],
                arguments=json.loads(call["arguments"]),
            )
            for call in self._state.current.get("waiting", [])
        ]

    def _search(self, query: str, category: str | None, limit: int | None, load: bool) -> Exchange[list[Hit]]:
        sent = self._state.current

        def finish(answer: Json) -> list[Hit]:
            if load:
                self._state.take_additions(sent, answer["state"])
            return list(answer["tools"])

        body = {"query": query, "category": category, "limit": limit, "state": sent if load else None}
        return Exchange("POST", "/v1/search", body, self._headers, finish)

    def _turn(self, format: Format, options: Mapping[str, Any]) -> Exchange[Shown]:
        sent = self._state.current

        def finish(answer: Json) -> Shown:
            self._state.take_turn(sent, answer["state"])
            return Shown(format, options, answer["state"], answer)

        history = _without_bulk(options.get("history"))
        body = {**_layout(format, options), "query": options.get("query"), "history": history, "state": sent}
        return Exchange("POST", "/v1/turns", body, self._headers_at(options), finish)

    def _latest(self, format: Format, options: Mapping[str, Any]) -> Shown:
        return Shown(format, options, self._state.current, {})

    def _run(self, shown: Shown, calls: Any, key: str | None, user_approves: bool = False) -> Exchange[list[Any]]:
        sent = {**shown.state, "waiting": self._state.current.get("waiting", [])}

        def finish(answer: Json) -> list[Any]:
            self._state.take_additions(sent, answer["state"])
            return [_with_bytes(reply) if shown.format == "bedrock" else reply for reply in answer["replies"]]

        body = {**_layout(shown.format, shown.options), "calls": calls or [], "state": sent}
        headers = {**self._headers_at(shown.options), **_key_header(key)}
        return Exchange("POST", "/v1/turns/run", {**body, "userApproves": user_approves or None}, headers, finish)

    def _resume(self, format: Format, options: Mapping[str, Any]) -> Exchange[list[Any]]:
        calls = [json.loads(call["item"]) for call in self._state.current.get("waiting", [])]
        return self._run(self._latest(format, options), calls, None)

    def _decide(self, verb: str, approval: str, reason: str | None) -> Exchange[None]:
        path = f"/v1/approvals/{_encoded('approval', approval)}/{verb}"
        return Exchange("POST", path, {"reason": reason}, self._headers, lambda _answer: None)

    def _call(self, id: str, arguments: Mapping[str, Any] | None, key: str | None) -> Exchange[Any]:
        headers = {**self._headers, **_key_header(key)}
        return Exchange(
            "POST", "/v1/calls", {"tool": id, "arguments": arguments, "whole": True}, headers, _data_of_call
        )

    def _headers_at(self, options: Mapping[str, Any]) -> Mapping[str, str]:
        return {**self._headers, **_statement_headers({"stage": options.get("stage")})}


def _key_header(key: str | None) -> dict[str, str]:
    """Without a key of the host's, a new one still keeps a write from running twice if a proxy repeats the request.

    Its prefix tells the server that the call should go on even if the key cannot be stored.
    """
    return {"idempotency-key": f"toolcrib-auto:{uuid.uuid4().hex}" if key is None else _encoded("idempotency_key", key)}


def _layout(format: Format, options: Mapping[str, Any]) -> Json:
    """The options that a turn and its calls share, as the server spells them. It refuses any that it does not know."""
    shared = {key: value for key, value in options.items() if key not in ("query", "history", "stage")}
    return {"format": format, **{re.sub(r"_(.)", lambda m: m[1].upper(), key): value for key, value in shared.items()}}


def _statement_headers(options: Mapping[str, Any]) -> dict[str, str]:
    """An operator's task without a consumer sees every tool, so neither a misspelt option nor a None may pass."""
    headers = {}
    for key, value in options.items():
        if key not in TaskOptions.__annotations__:
            raise invalid_option(f"{key}: Unknown option. The options are {', '.join(TaskOptions.__annotations__)}.")
        if key == "state" or (value is None and key != "consumer"):
            continue
        if key not in ("tags", "tools"):
            headers[f"toolcrib-{key}"] = _encoded(key, value)
        elif isinstance(value, Mapping):
            pairs = (f"{_encoded(key, name)}={_encoded(f'{key}.{name}', each)}" for name, each in value.items())
            headers[f"toolcrib-{key}"] = ",".join(pairs)
        else:
            raise invalid_option(f"{key}: This must be a dict, not {type(value).__name__}.")
    return headers


def _encoded(where: str, value: object) -> str:
    if not isinstance(value, str):
        raise invalid_option(f"{where}: This must be text, not {type(value).__name__}.")
    return quote(value, safe="")


def _without_bulk(value: Any, depth: int = 0) -> Any:
    """The server reads a history only for names of tools, so images and long texts need not travel with each turn."""
    if isinstance(value, str):
        return value if value.startswith('{"tools":') else value[:200]
    if value is None or isinstance(value, bool):
        return value
    if depth > 10 or isinstance(value, (bytes, int, float)):
        return 0
    if isinstance(value, Mapping):
        return {str(key): _without_bulk(member, depth + 1) for key, member in value.items()}
    if isinstance(value, (list, tuple)):
        return [_without_bulk(member, depth + 1) for member in value]
    try:
        return _without_bulk(plain_data(value), depth)
    except TypeError:
        return 0


def _with_bytes(reply: Json) -> Json:
    """boto3 takes an image as bytes, and would encode a text a second time."""
    for block in reply["toolResult"]["content"]:
        if "image" in block:
            block["image"]["source"]["bytes"] = base64.b64decode(block["image"]["source"]["bytes"])
    return reply


def _data_of_call(answer: Json) -> Any:
    result = answer["result"]
    text = "\n".join(block["text"] for block in result["content"] if block["type"] == "text")
    if result.get("isError"):
        code = answer.get("code", "tool_error")
        raise ToolcribError(_KINDS.get(code, "refused"), code, text or "The tool gave no reason.", result)
    if "structuredContent" in result:
        return result["structuredContent"]
    if any(block["type"] != "text" for block in result["content"]):
        return result["content"]
    try:
        # Python would also read NaN and Infinity, which as a tool's whole answer are words.
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text
