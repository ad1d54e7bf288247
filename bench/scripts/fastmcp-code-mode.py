"""FastMCP's code mode over stdio, in front of stdio servers: python fastmcp-code-mode.py SERVERS_AS_JSON"""

import asyncio
import json
import sys
from contextlib import AsyncExitStack

from fastmcp import Client, FastMCP
from fastmcp.client.transports import StdioTransport
from fastmcp.experimental.transforms.code_mode import CodeMode
from fastmcp.server import create_proxy


async def main():
    server = FastMCP("peer", transforms=[CodeMode(max_tool_calls=None)])
    async with AsyncExitStack() as stack:
        for name, spec in json.loads(sys.argv[1]).items():
            # Given a client that is connected, the proxy keeps its session. Otherwise it opens one for each call.
            client = Client(StdioTransport(spec["command"], spec["args"], spec.get("env")))
            server.mount(create_proxy(await stack.enter_async_context(client)), namespace=f"{name}_")
        await server.run_async(show_banner=False, log_level="error")


asyncio.run(main())
