"""Runs the examples of docs/python.md from top to bottom. The comment after a print is what that prints."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import ADMIN_TOKEN, ROOT, serve
from scripted import Script, agents_model, langchain_model, pydantic_model

import toolcrib

STEPS = ([("search_tools", {"query": "parcel"})], [("orders__get_shipment", {"order_id": "A-1001"})])

# For each framework: its model, and the conversation in its result.
FRAMEWORKS = {
    "toolcrib.langchain": (langchain_model, lambda result: result["messages"]),
    "toolcrib.openai_agents": (agents_model, lambda result: result.to_input_list()),
    "toolcrib.pydantic_ai": (pydantic_model, lambda result: result.all_messages()),
}


@pytest.fixture
def chat_api(monkeypatch):
    """A Chat Completions endpoint that follows the script, and then answers from what it was told."""
    script = Script(*STEPS)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = self.rfile.read(int(self.headers["content-length"]))
            calls = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
                for id, name, arguments in script.next([])
            ]
            text = "It is at the Leipzig depot." if b"Leipzig depot" in request else None
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            message = {"role": "assistant", "content": text, "tool_calls": calls}
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OPENAI_API_KEY", "key")
        yield
        server.shutdown()


def test_the_guide(chat_api, tmp_path, monkeypatch, capsys):
    examples = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.DOTALL | re.MULTILINE)
    with serve(ROOT / "examples/orders/toolcrib.yaml", tmp_path) as url, toolcrib.connect(url, ADMIN_TOKEN) as admin:
        monkeypatch.setenv("TOOLCRIB_TOKEN", admin.api("POST /v1/tokens", grant={"consumer": "support"})["token"])
        names = {}
        untried = dict(FRAMEWORKS)
        for code in examples:
            model, conversation = next((untried.pop(key) for key in FRAMEWORKS if key in code), (None, None))
            names["model"] = model and model(Script(*STEPS))
            exec(code.replace("http://127.0.0.1:7420", url), names)
            assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code), code
            assert not model or "Leipzig depot" in str(conversation(names["result"])), code
        assert not untried
