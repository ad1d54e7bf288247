"""One suite for all three frameworks. Each runner gives what the model was told for each of its calls, in order."""

import asyncio
from base64 import b64decode

import agents
import pydantic_ai
import pytest
from conftest import PNG, TOKEN
from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool as langchain_tool
from pydantic_ai.messages import ToolReturnPart
from scripted import Script, agents_model, langchain_model, pydantic_model

import toolcrib
from toolcrib.langchain import ToolcribMiddleware
from toolcrib.openai_agents import with_tools
from toolcrib.pydantic_ai import ToolcribToolset

REQUEST = "Will there be sunshine?"


def clock() -> str:
    """Tells the time."""
    return "Noon."


def langchain_agent(script, task, options):
    return create_agent(
        langchain_model(script), [langchain_tool(clock)], middleware=[ToolcribMiddleware(task, **options)]
    )


def langchain_replies(result):
    return [message.content for message in result["messages"] if isinstance(message, ToolMessage)]


async def run_langchain(script, task, **options):
    return langchain_replies(await langchain_agent(script, task, options).ainvoke({"messages": [("user", REQUEST)]}))


async def run_langchain_sync(script, task, **options):
    return langchain_replies(langchain_agent(script, task, options).invoke({"messages": [("user", REQUEST)]}))


async def run_agents(script, task, **options):
    agent = agents.Agent(name="Support", model=agents_model(script), tools=[agents.function_tool(clock)])
    history = [{"role": "user", "content": REQUEST}]
    result = await agents.Runner.run(with_tools(agent, task, history=history, **options), history)
    return [item["output"] for item in result.to_input_list() if item.get("type") == "function_call_output"]


async def run_pydantic(script, task, **options):
    agent = pydantic_ai.Agent(pydantic_model(script), tools=[clock], toolsets=[ToolcribToolset(task, **options)])
    messages = (await agent.run(REQUEST)).all_messages()
    return [part.content for message in messages for part in message.parts if isinstance(part, ToolReturnPart)]


every_framework = pytest.mark.parametrize("run", [run_langchain, run_langchain_sync, run_agents, run_pydantic])

SEARCH_THEN_CALL = (
    [("search_tools", {"query": "parcel"})],
    [("shop__track", {"order": "A-1"}), ("clock", {})],
)


@every_framework
def test_the_model_searches_gets_the_tool_in_the_next_step_and_calls_it(crib, run):
    script = Script(*SEARCH_THEN_CALL)
    replies = asyncio.run(run(script, crib.task(subject="ann")))
    assert script.shown[:2] == [["clock", "search_tools"], ["clock", "search_tools", "shop__track"]]
    assert replies[1:] == ['{"order":"A-1","user":"ann"}', "Noon."]


@pytest.mark.parametrize("run", [run_langchain, run_agents, run_pydantic])
def test_with_the_async_client(url, run):
    async def main():
        async with toolcrib.aio.connect(url, TOKEN) as crib:
            return await run(Script(*SEARCH_THEN_CALL), crib.task(subject="ann"))

    assert asyncio.run(main())[1] == '{"order":"A-1","user":"ann"}'


@pytest.mark.parametrize("run", [run_langchain, run_langchain_sync, run_pydantic])
def test_a_new_task_at_each_step_reads_what_was_loaded_from_the_messages(crib, run):
    replies = asyncio.run(run(Script(*SEARCH_THEN_CALL), lambda _context: crib.task(subject="bo")))
    assert replies[1] == '{"order":"A-1","user":"bo"}'


@every_framework
def test_the_users_message_loads_tools(crib, run):
    script = Script([("shop__forecast", {})])
    assert asyncio.run(run(script, crib.task(), query=True, search=False)) == ["Rain."]
    assert script.shown[0] == ["clock", "shop__forecast"]


@every_framework
def test_refusals_reach_the_model_and_do_not_end_the_run(crib, run):
    wrong = [("shop__refund", {"amount": "all"})]
    replies = asyncio.run(run(Script(wrong, wrong, wrong), crib.task(), preload=["shop.refund"]))
    assert [reply.split(":")[0] for reply in replies] == ["invalid_arguments"] * 3


@every_framework
def test_an_image_reaches_the_model_as_an_image(crib, run):
    [[image]] = asyncio.run(run(Script([("shop__map", {})]), crib.task(), preload=["shop.map"]))
    assert image in (
        {"type": "image", "base64": PNG, "mime_type": "image/png"},
        {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}"},
    ) or (image.media_type, image.data) == ("image/png", b64decode(PNG))


@pytest.mark.parametrize("hand_off", [None, lambda agent: agent, agents.handoff])
def test_a_call_to_an_unloaded_tool_does_not_end_an_agents_run(crib, hand_off):
    early = [("shop__track", {"order": "A-1"})]
    script = Script(*([[("transfer_to_support", {})]] if hand_off else []), early, *SEARCH_THEN_CALL[:1], early)
    support = with_tools(agents.Agent(name="Support"), crib.task(subject="ann"))
    first = agents.Agent(name="Triage", handoffs=[hand_off(support)]) if hand_off else support
    result = agents.Runner.run_sync(first, "Hi", run_config=agents.RunConfig(model=agents_model(script)))
    assert result.final_output == "Done."
    assert "shop__track" in script.shown[-1]
    with pytest.raises(agents.ModelBehaviorError):
        agents.Runner.run_sync(agents.Agent(name="Other", model=agents_model(Script(early))), "Hi")


def test_an_agents_query_needs_no_history(crib):
    script = Script()
    agent = with_tools(agents.Agent(name="Support", model=agents_model(script)), crib.task(subject="ann"), query=True)
    agents.Runner.run_sync(agent, "Where is my parcel?")
    assert "shop__track" in script.shown[0]
