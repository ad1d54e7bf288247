"""FastMCP's proxy: python fastmcp-peer.py PORT URL, or python fastmcp-peer.py PORT COMMAND [ARGS...]"""

import asyncio
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy

port, target, *args = sys.argv[1:]


async def main():
    # Given a client that is connected, the proxy keeps its session. Otherwise it opens one for each call.
    async with Client(target if target.startswith("http://") else StdioTransport(target, args)) as upstream:
        await create_proxy(upstream).run_async(
            transport="http", host="127.0.0.1", port=int(port), show_banner=False, log_level="error", json_response=True
        )


asyncio.run(main())
