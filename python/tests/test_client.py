import asyncio
import inspect
import json
import pickle
import socket
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ADMIN_TOKEN, PNG, TOKEN
from openai.types.chat import ChatCompletionMessageFunctionToolCall
from opentelemetry.sdk.trace import TracerProvider

import toolcrib
from toolcrib import ToolcribError


def chat_call(name, arguments, id="call_1"):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return ChatCompletionMessageFunctionToolCall(id=id, type="function", function=function)


def names(turn):
    return [tool["function"]["name"] for tool in turn.tools]


def test_the_model_searches_and_then_calls_with_the_sdks_own_objects(crib):
    task = crib.task(subject="zoë, 7")
    first = task.turn(format="openai-chat")
    assert names(first) == ["search_tools"]
    assert first.run(None) == []
    early, _ = first.run([chat_call("shop__track", {}), chat_call("search_tools", {"query": "parcel"}, "call_2")])
    assert early["content"].startswith("not_loaded")

    second = task.turn(format="openai-chat")
    assert names(second) == ["search_tools", "shop__track"]
    [reply] = second.run([chat_call("shop__track", {"order": "A-1", "user": "admin"})])
    assert (reply["role"], reply["tool_call_id"]) == ("tool", "call_1")
    assert json.loads(reply["content"]) == {"order": "A-1", "user": "zoë, 7"}


def test_the_same_with_await(url):
    async def main():
        async with toolcrib.aio.connect(url, TOKEN) as crib:
            task = crib.task(subject="ann")
            await asyncio.gather(task.search("parcel"), task.search("sunshine"), task.search("money", load=False))
            turn = await task.turn(format="openai-chat")
            assert sorted(names(turn)) == ["search_tools", "shop__forecast", "shop__track"]
            assert (await turn.run([chat_call("shop__forecast", {})]))[0]["content"] == "Rain."
            assert await task.call("shop.track", {"order": "A-1"}) == {"order": "A-1", "user": "ann"}

    asyncio.run(main())


@pytest.mark.parametrize("name", ["Crib", "Task", "Turn"])
def test_both_clients_have_the_same_methods(name):
    def signatures(module):
        members = inspect.getmembers(getattr(module, name), inspect.isfunction)
        return {key: str(inspect.signature(member)) for key, member in members if not key.startswith("_")}

    assert signatures(toolcrib) == signatures(toolcrib.aio)


def test_searches_in_several_threads_all_load(crib):
    task = crib.task()
    turn = task.turn(format="openai-chat")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda word: turn.run([chat_call("search_tools", {"query": word})]), ["rain", "street", "money"]))
    assert sorted(names(task.turn(format="openai-chat", search=False))) == [
        "shop__forecast",
        "shop__map",
        "shop__refund",
    ]


def test_a_saved_task_runs_the_calls_of_its_last_turn(crib):
    task = crib.task()
    task.turn(format="openai-chat", query="sunshine")
    later = crib.task(state=json.loads(json.dumps(task.save())))
    assert later.run([chat_call("shop__forecast", {})], format="openai-chat")[0]["content"] == "Rain."


def test_a_history_of_any_size_loads_its_tools(crib):
    history = [
        {"role": "user", "content": [{"text": "x" * 10_000_000}, {"image": b"\0" * 10_000_000}, object()]},
        {"role": "assistant", "tool_calls": [chat_call("shop__map", {})]},
    ]
    assert names(crib.task().turn(format="openai-chat", history=history)) == ["search_tools", "shop__map"]


def test_a_large_result_is_shortened_for_the_model_and_the_next_turn_can_read_it(crib):
    task = crib.task()
    turn = task.turn(format="openai-chat", preload=["shop.ledger"], max_result_tokens=500)
    assert len(turn.run([chat_call("shop__ledger", {})])[0]["content"]) < 5000
    assert "read_result" in names(task.turn(format="openai-chat"))
    assert len(task.call("shop.ledger")) == 50_000


def test_a_script_gets_the_whole_of_a_large_result(crib):
    turn = crib.task().turn(format="openai-chat", code=True)
    assert names(turn) == ["search_tools", "run_code"]
    [reply] = turn.run([chat_call("run_code", {"code": "return (await tools.shop__ledger()).length"})])
    assert json.loads(reply["content"])["result"] == 50_000


def test_options_reach_the_server(crib):
    task = crib.task(subject="ann")
    turn = task.turn(format="openai-chat", preload=["shop.*"], max_tools=2)
    assert len(turn.tools) == 2
    assert {omitted["reason"] for omitted in turn.omitted} == {"max-tools"}
    assert names(task.turn(format="openai-chat", preload=["shop.*"], stage="reading", search=False)) == ["shop__track"]
    narrowed = crib.task(tools={"shop.map": ">=0.0.0"}).turn(format="openai-chat", preload=["shop.*"], search=False)
    assert names(narrowed) == ["shop__map"]


def test_bedrock_gets_an_image_as_bytes(crib):
    turn = crib.task().turn(format="bedrock", preload=["shop.map"])
    content = [{"toolUse": {"toolUseId": "a", "name": "shop__map", "input": {}}}]
    [reply] = turn.run({"output": {"message": {"content": content}}, "stopReason": "tool_use"})
    assert reply["toolResult"]["content"] == [{"image": {"format": "png", "source": {"bytes": b64decode(PNG)}}}]


def test_a_call_carries_the_active_trace(crib):
    with TracerProvider().get_tracer("test").start_as_current_span("agent") as span:
        assert f"-{span.get_span_context().trace_id:032x}-" in crib.task().call("shop.trace")


def test_any_operation_can_be_asked_for(url):
    with toolcrib.connect(url, f"{ADMIN_TOKEN}\n") as crib:
        assert len(crib.api("GET /v1/tools", limit=2)["items"]) == 2


@pytest.mark.parametrize(
    ("attempt", "kind", "code", "words"),
    [
        (lambda crib: crib.task().call("shop.lost"), "not-found", "unknown_tool", "shop.lost"),
        (lambda crib: crib.task().call("shop.refund", {"amount": "x"}), "invalid", "invalid_arguments", "amount"),
        (lambda crib: crib.task().call("shop.refund", {"amount": float("nan")}), "invalid", "invalid_json", "JSON"),
        (lambda crib: crib.task(consumer="other").search("x"), "forbidden", "forbidden", "cannot act as another"),
        (lambda crib: crib.task().turn(format="mcp", max_token=1), "invalid", "invalid_input", "maxTokens"),
        (lambda crib: crib.task(consumer=None), "invalid", "invalid_option", "consumer: This must be text"),
        (lambda crib: crib.task(subjet="ann"), "invalid", "invalid_option", "subjet: Unknown option"),
        (lambda crib: crib.task(subject=7), "invalid", "invalid_option", "subject: This must be text"),
        (lambda crib: crib.task(state="{}"), "invalid", "invalid_state", "json.loads"),
        (lambda crib: toolcrib.connect("localhost:7420"), "invalid", "invalid_option", "http://"),
        (lambda crib: toolcrib.connect("http://127.0.0.1", "Bearer x"), "invalid", "invalid_option", "Bearer"),
    ],
)
def test_errors_have_their_codes(crib, attempt, kind, code, words):
    with pytest.raises(ToolcribError, match=words) as raised:
        attempt(crib)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.kind, error.code) == (kind, code)


def test_a_server_that_is_gone_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ToolcribError, match=f"No toolcrib server answers at {url}") as raised:
            toolcrib.connect(url).task().search("x")
    assert raised.value.code == "unreachable"
