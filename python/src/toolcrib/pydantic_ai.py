"""Gives a Pydantic AI agent a task's tools."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic_ai import BinaryContent, RunContext, ToolDefinition
from pydantic_ai.exceptions import ApprovalRequired, ToolFailed
from pydantic_ai.messages import ModelMessage, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from ._adapter import AnyTask, Step, aopen_step, task_for
from .types import AdapterOptions, Json

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["ToolcribToolset"]

# The server checks the arguments, and tells the model what to mend.
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema())


@dataclass(kw_only=True)
class _StepTool(ToolsetTool[Any]):
    step: Step


class ToolcribToolset(AbstractToolset[Any]):
    """Chooses a task's tools again before each model call.

    For an agent that serves many conversations, pass a function that makes a task from the run's context. What each
    conversation had loaded is then read from its messages.
    """

    def __init__(self, task: AnyTask | Callable[[RunContext[Any]], AnyTask], **options: Unpack[AdapterOptions]) -> None:
        self._task = task
        self._options = options

    @property
    def id(self) -> str:
        return "toolcrib"

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        history = _history(ctx.messages)
        requests = [_text(ctx.prompt), *(item["content"] for item in reversed(history) if "role" in item)]
        step = await aopen_step(task_for(self._task, ctx), self._options, history, next(filter(None, requests), None))
        return {
            tool.name: _StepTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=tool.name, description=tool.description, parameters_json_schema=tool.schema, strict=False
                ),
                max_retries=ctx.max_retries,
                args_validator=_ANY_OBJECT,
                step=step,
            )
            for tool in step.tools
        }

    async def call_tool(self, name: str, tool_args: Json, ctx: RunContext[Any], tool: ToolsetTool[Any]) -> Any:
        assert isinstance(tool, _StepTool)
        if not ctx.tool_call_approved and (approvers := await tool.step.aask(name, tool_args)):
            raise ApprovalRequired(metadata=approvers)
        reply = await tool.step.acall(ctx.tool_call_id, name, tool_args, ctx.tool_call_approved)
        if reply.is_error:
            # ModelRetry would end the whole run after a few refusals.
            raise ToolFailed(reply.text)
        images = [BinaryContent(base64.b64decode(each.base64), media_type=each.media_type) for each in reply.images]
        return [*filter(None, [reply.text]), *images] if images else reply.text


def _history(messages: Sequence[ModelMessage]) -> list[Json]:
    history: list[Json] = []
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, UserPromptPart):
            history.append({"role": "user", "content": _text(part.content)})
        elif isinstance(part, ToolCallPart):
            history.append({"name": part.tool_name, "args": {}})
        elif isinstance(part, ToolReturnPart) and isinstance(part.content, str):
            history.append({"output": part.content})
    return history


def _text(content: str | Sequence[Any] | None) -> str:
    return content if isinstance(content, str) else "\n".join(each for each in content or [] if isinstance(each, str))
