"""Gives an agent of the OpenAI Agents SDK a task's tools."""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from agents import (
    Agent,
    FunctionTool,
    RunConfig,
    RunContextWrapper,
    ToolOutputImage,
    ToolOutputText,
    TResponseInputItem,
)
from agents import Tool as AgentTool
from agents.run import AgentRunner
from agents.tool_context import ToolContext

from ._adapter import AnyTask, Step, Tool, aopen_step
from .types import AdapterOptions, Json

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["with_tools"]

Context = TypeVar("Context")

_HAS_TASK = "_has_toolcrib_task"


def with_tools(
    agent: Agent[Context],
    task: AnyTask,
    *,
    history: Sequence[TResponseInputItem] = (),
    **options: Unpack[AdapterOptions],
) -> Agent[Context]:
    """A copy of the agent that also has a task's tools, read again before each model call.

    ``history`` is the conversation, by default the run's input. The tools that it called or found are loaded again,
    and ``query=True`` reads it.
    """
    copy = agent.clone()
    own_tools = copy.get_all_tools

    async def get_all_tools(run_context: RunContextWrapper[Context]) -> list[AgentTool]:
        own = await own_tools(run_context)
        messages = history or run_context.turn_input
        step = await aopen_step(task, options, messages, _latest_request(messages))
        taken = {tool.name for tool in own}
        return [*own, *(_expose(tool, step) for tool in step.tools if tool.name not in taken)]

    copy.get_all_tools = get_all_tools  # type: ignore[method-assign]
    vars(copy)[_HAS_TASK] = True
    _wrap_runner()
    return copy


@functools.cache
def _wrap_runner() -> None:
    """The SDK ends a run at a call to an unloaded tool. Only a run has a setting for that, so the runner is wrapped."""
    for name in ("run", "run_streamed"):
        setattr(AgentRunner, name, _surviving_unknown_tools(getattr(AgentRunner, name)))


def _surviving_unknown_tools(run: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(run)
    def wrapped(self: AgentRunner, starting_agent: Agent[Any], *args: Any, **kwargs: Any) -> Any:
        if _reaches_task(starting_agent):
            config = kwargs.get("run_config") or RunConfig()
            config = RunConfig(**config) if isinstance(config, dict) else config
            kwargs["run_config"] = dataclasses.replace(config, tool_not_found_behavior="return_error_to_model")
        return run(self, starting_agent, *args, **kwargs)

    return wrapped


def _reaches_task(first: Agent[Any]) -> bool:
    reached = [first]
    for agent in reached:
        for each in agent.handoffs:
            # A Handoff object holds its agent by a weak reference.
            target = each if isinstance(each, Agent) else each._agent_ref and each._agent_ref()
            if isinstance(target, Agent) and all(target is not known for known in reached):
                reached.append(target)
    return any(_HAS_TASK in vars(agent) for agent in reached)


def _latest_request(history: Sequence[Any]) -> str | None:
    content = next((item["content"] for item in reversed(history) if item.get("role") == "user"), None)
    return content if content is None or isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


def _expose(tool: Tool, step: Step) -> FunctionTool:
    def is_approved(context: RunContextWrapper[Any], call_id: str) -> bool:
        return context.is_tool_approved(tool.name, call_id) is True

    async def needs_approval(context: RunContextWrapper[Any], arguments: Json, call_id: str) -> bool:
        # Asking again about a call that was approved would make a second request.
        return is_approved(context, call_id) or await step.aask(tool.name, arguments) is not None

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        approved = step.may_pause(tool.name) and is_approved(context, context.tool_call_id)
        reply = await step.acall(context.tool_call_id, tool.name, _parsed(arguments), approved)
        if not reply.images:
            return reply.text
        images = [ToolOutputImage(image_url=f"data:{each.media_type};base64,{each.base64}") for each in reply.images]
        return [ToolOutputText(text=reply.text), *images] if reply.text else images

    # Strict mode would rewrite the schema, and forbid some calls that the tool takes.
    return FunctionTool(
        tool.name,
        tool.description,
        tool.schema,
        invoke,
        strict_json_schema=False,
        needs_approval=step.may_pause(tool.name) and needs_approval,
    )


def _parsed(arguments: str) -> Any:
    """Text that is not JSON stays text, which the server answers with ``invalid_arguments``."""
    try:
        return json.loads(arguments.strip() or "{}")
    except ValueError:
        return arguments
