"""Gives a LangChain agent a task's tools."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.types import Command, interrupt

from ._adapter import AnyTask, Reply, Step, aopen_step, open_step, task_for
from ._task import Shown
from .types import AdapterOptions, Json

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["ToolcribMiddleware"]

_ToolAnswer = ToolMessage | Command[Any]


class ToolcribMiddleware(AgentMiddleware[Any, Any, Any]):
    """Chooses a task's tools again before each model call.

    For an agent that serves many conversations, pass a function that makes a task from the runtime. What each
    conversation had loaded is then read from its messages.
    """

    def __init__(self, task: AnyTask | Callable[[Any], AnyTask], **options: Unpack[AdapterOptions]) -> None:
        super().__init__()
        self._task = task
        self._options = options
        self._latest: WeakKeyDictionary[AnyTask, Shown] = WeakKeyDictionary()

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        task = task_for(self._task, request.runtime)
        return handler(self._with_tools(request, open_step(task, self._options, *_read(request.state["messages"]))))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        task = task_for(self._task, request.runtime)
        step = await aopen_step(task, self._options, *_read(request.state["messages"]))
        return await handler(self._with_tools(request, step))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolAnswer]
    ) -> _ToolAnswer:
        if request.tool is not None:
            return handler(request)
        task, call = task_for(self._task, request.runtime), request.tool_call
        step = self._step_of(task) or open_step(task, self._options, *_read(_before_call(request)))
        approvers = step.ask(call["name"], call["args"])
        reply = _rejection(request, approvers) or step.call(call["id"], call["name"], call["args"], bool(approvers))
        return _message(request, reply)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolAnswer]]
    ) -> _ToolAnswer:
        if request.tool is not None:
            return await handler(request)
        task, call = task_for(self._task, request.runtime), request.tool_call
        step = self._step_of(task) or await aopen_step(task, self._options, *_read(_before_call(request)))
        approvers = await step.aask(call["name"], call["args"])
        rejection = _rejection(request, approvers)
        return _message(request, rejection or await step.acall(call["id"], call["name"], call["args"], bool(approvers)))

    def _step_of(self, task: AnyTask) -> Step | None:
        shown = self._latest.get(task)
        return Step(task, shown, self._options.get("pause", False)) if shown else None

    def _with_tools(self, request: ModelRequest[Any], step: Step) -> ModelRequest[Any]:
        self._latest[step.task] = step.shown
        taken = {tool.name for tool in request.tools if isinstance(tool, BaseTool)}
        # These only tell the model what there is. Their calls come to wrap_tool_call.
        shown = [
            StructuredTool(name=tool.name, description=tool.description, args_schema=tool.schema)
            for tool in step.tools
            if tool.name not in taken
        ]
        return request.override(tools=[*request.tools, *shown])


def _read(messages: Sequence[BaseMessage]) -> tuple[list[Json], str | None]:
    """The history, and the user's latest message."""
    history = [
        {"type": message.type, "content": str(message.text), "calls": getattr(message, "tool_calls", [])}
        for message in messages
    ]
    return history, next((str(each.text) for each in reversed(messages) if isinstance(each, HumanMessage)), None)


def _before_call(request: ToolCallRequest) -> list[BaseMessage]:
    """The messages that the model was answering. Its call must not itself load the tool that it names."""
    messages: list[BaseMessage] = request.state["messages"]
    return messages[: max((at for at, each in enumerate(messages) if isinstance(each, AIMessage)), default=0)]


def _rejection(request: ToolCallRequest, approvers: Json | None) -> Reply | None:
    """Interrupts the run as ``HumanInTheLoopMiddleware`` does, if the call needs approval. None lets it go on."""
    if not approvers:
        return None
    name, arguments = request.tool_call["name"], request.tool_call["args"]
    description = (
        f"{approvers['tool']} needs the approval of {'the user' if approvers['by'] == 'user' else 'an operator'}."
    )
    answer = interrupt(
        {
            "action_requests": [{"name": name, "args": arguments, "description": description, "toolcrib": approvers}],
            "review_configs": [{"action_name": name, "allowed_decisions": ["approve", "reject"]}],
        }
    )
    [decision] = answer["decisions"]
    if decision["type"] == "approve":
        return None
    text = f"rejected: The user rejected this call. Nothing was run. {decision.get('message', '')}"
    return Reply(text.strip(), [], is_error=True)


def _message(request: ToolCallRequest, reply: Reply) -> ToolMessage:
    blocks: list[str | Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    blocks += [{"type": "image", "base64": image.base64, "mime_type": image.media_type} for image in reply.images]
    return ToolMessage(
        content=blocks if reply.images else reply.text,
        tool_call_id=request.tool_call["id"],
        name=request.tool_call["name"],
        status="error" if reply.is_error else "success",
    )
