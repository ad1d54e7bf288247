"""A model for each framework that follows a script, and notes what it was shown.

A script is a list of steps, each a list of ``(name, arguments)``. After the last step the model says "Done.".
"""

import itertools
import json

from agents import Model, ModelResponse, Usage
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from pydantic_ai import messages as pydantic_messages
from pydantic_ai.models.function import FunctionModel


class Script:
    def __init__(self, *steps):
        self._steps = list(steps)
        self._ids = (f"call_{number}" for number in itertools.count())
        self.shown = []

    def next(self, tool_names):
        self.shown.append(sorted(tool_names))
        return [(next(self._ids), *call) for call in self._steps.pop(0)] if self._steps else []


def langchain_model(script):
    class Scripted(BaseChatModel):
        _llm_type = property(lambda self: "scripted")

        def bind_tools(self, tools, **_):
            return self.bind(names=[tool.name for tool in tools])

        def _generate(self, messages, *_, names=(), **__):
            calls = [{"id": id, "name": name, "args": args} for id, name, args in script.next(names)]
            return ChatResult(
                generations=[ChatGeneration(message=AIMessage("" if calls else "Done.", tool_calls=calls))]
            )

    return Scripted()


def agents_model(script):
    class Scripted(Model):
        async def get_response(self, *_, tools, **__):
            output = [
                ResponseFunctionToolCall(type="function_call", call_id=id, name=name, arguments=json.dumps(args))
                for id, name, args in script.next(tool.name for tool in tools)
            ]
            text = ResponseOutputText(type="output_text", text="Done.", annotations=[])
            done = ResponseOutputMessage(id="m", type="message", role="assistant", status="completed", content=[text])
            return ModelResponse(output=output or [done], usage=Usage(), response_id=None)

        def stream_response(self, *_, **__):
            raise NotImplementedError

    return Scripted()


def pydantic_model(script):
    def respond(_messages, info):
        calls = script.next(tool.name for tool in info.function_tools)
        parts = [pydantic_messages.ToolCallPart(name, args, id) for id, name, args in calls]
        return pydantic_messages.ModelResponse(parts or [pydantic_messages.TextPart("Done.")])

    return FunctionModel(respond)
