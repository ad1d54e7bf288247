"""One turn of an agent over toolcrib's HTTP API, with nothing but the standard library.

With `npm start` running:
    python3 examples/python/turn.py "where is my order" '{"customer_id": "c-1", "order_id": "A-1001"}'
"""

import json
import os
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen

URL = os.environ.get("TOOLCRIB_URL", "http://127.0.0.1:7420")
TOKEN = os.environ.get("TOOLCRIB_TOKEN")


def post(path, **body):
    headers = {"Content-Type": "application/json"}
    if TOKEN:
        headers["Authorization"] = f"Bearer {TOKEN}"
    try:
        with urlopen(Request(URL + path, json.dumps(body).encode(), headers)) as response:
            return json.load(response)
    except HTTPError as error:
        sys.exit(json.load(error)["detail"])


request, arguments = sys.argv[1:3]

# turn["tools"] goes to the model as it is.
turn = post("/v1/turns", format="openai-chat", query=request)
names = [tool["function"]["name"] for tool in turn["tools"]]
print("The model is given:", ", ".join(names))
if len(names) == 1:
    sys.exit("No tool fits that request.")

# A model would choose the tool and write the arguments; this takes the best match.
calls = [{"id": "call_1", "type": "function", "function": {"name": names[1], "arguments": arguments}}]

# The state says which versions the model saw. Pass the newest one with each request.
ran = post("/v1/turns/run", format="openai-chat", calls=calls, state=turn["state"])
for reply in ran["replies"]:
    print(f"{reply['tool_call_id']}: {reply['content']}")
