"""The loopback server that the simulators, and the app under test, run on."""

import asyncio
import socket
from contextlib import suppress

import pytest
from fastapi import FastAPI

from channels_core.testing import serve


@pytest.mark.parametrize("ticks", range(6))
async def test_a_client_that_connects_as_the_server_stops_is_cut_off(ticks):
    """A connection left open would fail whichever later test the collector ran in."""
    with socket.socket() as client:
        async with serve(FastAPI()) as origin:
            client.connect(("127.0.0.1", int(origin.rpartition(":")[2])))
            for _ in range(ticks):
                await asyncio.sleep(0)
        client.settimeout(2)
        with suppress(ConnectionResetError):
            assert client.recv(1) == b""
