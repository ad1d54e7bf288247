"""The shapes of options and answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

Json = dict[str, Any]

Format = Literal["openai-chat", "openai-responses", "anthropic", "bedrock", "gemini", "mcp"]

Effect = Literal["read", "write", "destructive"]


class TaskOptions(TypedDict, total=False):
    consumer: str
    """Only an operator's token may name one. Any other token says who the consumer is."""
    subject: str | None
    """The user on whose behalf the agent acts. Take it from the session, never from the model."""
    stage: str | None
    tags: Mapping[str, str] | None
    tools: Mapping[str, str] | None
    """Tool patterns and version constraints that narrow the consumer's contract."""
    state: Json | None
    """What ``task.save()`` gave, in this process or another."""


class LoadOptions(TypedDict, total=False):
    """Which tools are shown. A turn and each adapter take these."""

    limit: int
    """How many tools the query loads. Default: 5."""
    preload: Sequence[str]
    """Tool ids or patterns to load."""
    effects: Sequence[Effect]
    """Shows and runs only the tools with these effects."""
    stage: str
    max_tokens: int
    """The most tokens that the definitions may take."""
    max_result_tokens: int
    """A larger result is kept aside, and the model gets a preview and ``read_result``. Default: 8000."""
    code: bool
    """The model gets ``run_code``, and calls the tools that it finds from scripts."""
    max_tools: int


class TurnOptions(LoadOptions, total=False):
    query: str | None
    """Loads the tools that best fit this text, usually the user's latest message."""
    history: Sequence[Any]
    """The conversation so far. The tools that it called or found are loaded again."""
    strict: bool
    search: bool | Literal["native"]
    """Whether the model gets ``search_tools``, as it does by default."""


class AdapterOptions(LoadOptions, total=False):
    query: str | Literal[True]
    """Loads the tools that fit this text before the model asks. ``True`` takes the user's latest message."""
    search: bool
    pause: bool
    """Pauses the run in the framework's own way for a call that needs approval. By default the model is told."""


class Hit(TypedDict):
    id: str
    version: str
    name: str
    handle: str
    effect: Effect
    description: str
    inputSchema: Json


class Omission(TypedDict):
    """A tool that was wanted and is not shown."""

    id: str
    reason: str


class WaitingCall(TypedDict):
    """A model's call that has not run, because a person must approve it first."""

    approval: str
    """The id of the request."""
    by: Literal["user", "operator"]
    url: str | None
    """Where a person decides it."""
    call_id: str | None
    tool: str
    arguments: Json
