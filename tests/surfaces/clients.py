"""The makers' own clients of the AI SDK's stream and of A2A."""

import asyncio
import json
import secrets
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
from a2a import types as a2a
from a2a.client import ClientConfig, create_client

from channels_core.surfaces import a2a_router
from tests.surfaces.support import app_of, by_header


class UseChat:
    """Calls the methods of `useChat`. Each gives the parts of the last message."""

    def __init__(self, node):
        self._node, self.messages, self.error = node, [], None

    async def call(self, method, argument=None):
        self._node.stdin.write(json.dumps([method, argument]).encode() + b"\n")
        state = json.loads(await self._node.stdout.readline())
        self.messages, self.error = state["messages"], state.get("error")
        parts = self.messages[-1]["parts"] if self.messages else []
        return [each for each in parts if each["type"] != "step-start"]

    async def say(self, text, **more):
        return await self.call("sendMessage", {"text": text, **more})

    async def decide(self, part, approved):
        answer = {"id": part["approval"]["id"], "approved": approved}
        return await self.call("addToolApprovalResponse", answer)


@asynccontextmanager
async def use_chat(site, rule="", **body):
    """`rule` is JavaScript that defines `answered`, for `sendAutomaticallyWhen`."""
    program, pipe = Path(__file__).with_name("use_chat.js"), asyncio.subprocess.PIPE
    arguments = program, f"{site.url}/agent/ai-sdk", json.dumps(body), rule
    node = await asyncio.create_subprocess_exec("node", *arguments, stdin=pipe, stdout=pipe)
    try:
        yield UseChat(node)
    finally:
        if node.returncode is None:
            node.kill()
        await node.communicate()


def texts_in(parts):
    return [each["text"] for each in parts if each["type"] == "text"]


def app_with_a2a(bot, *, apps=False, **options):
    app = app_of(bot, apps=apps)
    app.include_router(a2a_router(bot, actor=by_header, **options))
    return app


@asynccontextmanager
async def a2a_client(site, user="ana", *, streaming=False, headers=None):
    headers = {"x-user": user, **(headers or {})}
    async with httpx.AsyncClient(
        headers=headers, trust_env=False, verify=False, timeout=None
    ) as http:
        yield await create_client(site.url, ClientConfig(httpx_client=http, streaming=streaming))


def a2a_message(*parts, now=False, **fields):
    parts = [a2a.Part(text=each) if isinstance(each, str) else each for each in parts]
    fields.setdefault("message_id", secrets.token_hex())
    return a2a.SendMessageRequest(
        message=a2a.Message(role=a2a.Role.ROLE_USER, parts=parts, **fields),
        configuration=a2a.SendMessageConfiguration(return_immediately=now),
    )


async def a2a_task(client, *parts, **fields):
    (response,) = [each async for each in client.send_message(a2a_message(*parts, **fields))]
    return response.task


def a2a_texts(*holders):
    """The text parts of artifacts or of messages."""
    return [part.text for each in holders for part in each.parts if part.HasField("text")]
