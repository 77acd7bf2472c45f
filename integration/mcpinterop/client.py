"""Reads a 5 MB result with the official Python client and its default limits.

Usage: python3 client.py URL
"""

import asyncio
import sys

from mcp import Client


async def ignore_progress(*_):
    pass


async def check(url, mode):
    async with Client(url, mode=mode) as client:
        whole = await client.call_tool("export", {})
        assert not whole.is_error, whole.content[0].text
        assert len(whole.structured_content["result"]) == 5_000_000

        # Progress opens an event stream, whose events this client limits to 1 MiB.
        cut = await client.call_tool("export", {}, progress_callback=ignore_progress)
        assert cut.meta["toolcontract/error"]["code"] == "result_too_large"
        assert "_cut" in cut.content[1].text
        print("ok    python", client.protocol_version, "a 5 MB result")


for mode in ["auto", "legacy"]:
    asyncio.run(asyncio.wait_for(check(sys.argv[1], mode), 120))
