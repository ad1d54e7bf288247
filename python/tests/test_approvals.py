import asyncio
import json
from uuid import uuid4

import agents
import httpx
import pydantic_ai
import pytest
from conftest import ADMIN_TOKEN, TOKEN
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.messages import ToolReturnPart
from scripted import Script, agents_model, langchain_model, pydantic_model

import toolcrib
from toolcrib.langchain import ToolcribMiddleware
from toolcrib.openai_agents import with_tools
from toolcrib.pydantic_ai import ToolcribToolset


@pytest.fixture
def user():
    return str(uuid4())


def pay(task, *amounts):
    calls = [{"type": "tool_use", "id": f"c{each}", "name": "shop__pay", "input": {"amount": each}} for each in amounts]
    return [reply["content"] for reply in task.turn(format="anthropic", preload=["shop.pay"]).run(calls)]


def test_waiting_calls_are_saved_decided_and_run_once(url, crib, user):
    task = crib.task(subject=user)
    replies = pay(task, 5, 50, 60, 5000)
    assert [reply.split()[0] for reply in replies] == ["Payment", *["approval_required:"] * 3]
    waiting = {call["arguments"]["amount"]: call for call in task.waiting}
    assert {amount: (call["by"], call["call_id"], call["tool"]) for amount, call in waiting.items()} == {
        50: ("user", "c50", "shop.pay"),
        60: ("user", "c60", "shop.pay"),
        5000: ("operator", "c5000", "shop.pay"),
    }

    task.turn(format="anthropic")
    saved = json.dumps(task.save())
    later = crib.task(subject=user, state=json.loads(saved))
    later.approve(waiting[50]["approval"])
    later.reject(waiting[60]["approval"], "Too much.")
    with pytest.raises(toolcrib.ToolcribError, match="Only an operator"):
        later.approve(waiting[5000]["approval"])

    def resume(task):
        return {reply["tool_use_id"]: reply["content"] for reply in task.resume(format="anthropic")}

    first = resume(later)
    assert first["c50"].startswith("Payment")
    assert "Too much." in first["c60"]
    assert [call["call_id"] for call in later.waiting] == ["c5000"]
    assert resume(crib.task(subject=user, state=json.loads(saved)))["c50"] == first["c50"]

    with toolcrib.connect(url, ADMIN_TOKEN) as admin:
        admin.api(f"POST /v1/approvals/{waiting[5000]['approval']}/approve")
    assert resume(later)["c5000"].startswith("Payment")
    assert later.waiting == []


def test_a_write_runs_once_under_one_key(crib, user):
    task = crib.task(subject=user)
    first, again, other = (task.call("shop.pay", {"amount": 1}, idempotency_key=key) for key in ("a", "a", "b"))
    assert first == again != other


def test_a_request_that_a_proxy_repeats_runs_once(url, user):
    keys, repeats = [], []

    class Repeating(httpx.HTTPTransport):
        def handle_request(self, request):
            if "idempotency-key" not in request.headers:
                return super().handle_request(request)
            keys.append(request.headers["idempotency-key"])
            repeats.append(super().handle_request(request).read().decode())
            return super().handle_request(request)

    with httpx.Client(transport=Repeating(), timeout=60) as http:
        task = toolcrib.connect(url, TOKEN, http=http).task(subject=user)
        payments = [task.call("shop.pay", {"amount": 1}), task.call("shop.pay", {"amount": 1}), *pay(task, 1)]
    assert len(set(payments)) == len(set(keys)) == 3
    assert all(payment in first for payment, first in zip(payments, repeats, strict=True))
    assert all(key.startswith("toolcrib-auto:") for key in keys)


# Each runs until the pause, then gives the answer, and returns what the model was told.


async def langchain_pauses(script, task, approves):
    middleware = [ToolcribMiddleware(task, preload=["shop.pay"], pause=True)]
    agent = create_agent(langchain_model(script), middleware=middleware, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    [paused] = (await agent.ainvoke({"messages": [("user", "Pay.")]}, config))["__interrupt__"]
    assert paused.value["action_requests"][0]["toolcrib"] == {"tool": "shop.pay", "by": "user"}
    resume = Command(resume={"decisions": [{"type": "approve" if approves else "reject"}]})
    return agent.invoke(resume, config)["messages"][-2].content


async def agents_pause(script, task, approves):
    agent = with_tools(agents.Agent(name="Support", model=agents_model(script)), task, preload=["shop.pay"], pause=True)
    paused = await agents.Runner.run(agent, "Pay.")
    state = await agents.RunState.from_string(agent, paused.to_state().to_string())
    [interruption] = state.get_interruptions()
    (state.approve if approves else state.reject)(interruption)
    items = (await agents.Runner.run(agent, state)).to_input_list()
    return [item["output"] for item in items if item.get("type") == "function_call_output"][-1]


async def pydantic_pauses(script, task, approves):
    toolsets = [ToolcribToolset(task, preload=["shop.pay"], pause=True)]
    outputs = [str, pydantic_ai.DeferredToolRequests]
    agent = pydantic_ai.Agent(pydantic_model(script), toolsets=toolsets, output_type=outputs)
    paused = await agent.run("Pay.")
    [call] = paused.output.approvals
    answers = pydantic_ai.DeferredToolResults(approvals={call.tool_call_id: approves})
    result = await agent.run(message_history=paused.all_messages(), deferred_tool_results=answers)
    return [part.content for each in result.all_messages() for part in each.parts if isinstance(part, ToolReturnPart)][
        -1
    ]


@pytest.mark.parametrize("approves", [True, False])
@pytest.mark.parametrize("run", [langchain_pauses, agents_pause, pydantic_pauses])
def test_a_framework_pauses_only_for_a_call_that_needs_approval(crib, user, run, approves):
    script = Script([("shop__pay", {"amount": 5})], [("shop__pay", {"amount": 50})])
    told = asyncio.run(run(script, crib.task(subject=user), approves))
    assert told.startswith("Payment") == approves
