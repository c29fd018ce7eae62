"""The A2A route and its agent card. The SDK has the messages; the queue and the tasks are ours."""

import hashlib
import json
from collections.abc import AsyncIterator, Mapping
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any, Literal, TypeVar

from a2a import types as a2a
from a2a.utils import errors
from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH, TERMINAL_TASK_STATES, VERSION_HEADER
from a2a.utils.error_handlers import build_error_details
from a2a.utils.proto_utils import to_stream_response, validate_proto_required_fields
from fastapi import APIRouter, Request, Response
from google.protobuf.json_format import MessageToDict, ParseDict, ParseError, SerializeToJsonError
from google.protobuf.message import Message
from pydantic import BaseModel, StrictInt, StrictStr

from channels_core.calling import compute
from channels_core.errors import BadRequest, ConfigError, NotFound
from channels_core.runtime.runtime import Runtime
from channels_core.store.inbox import Actions
from channels_core.surfaces.a2a.tasks import Task, Update
from channels_core.surfaces.files import attachment
from channels_core.surfaces.frames import Json, sse
from channels_core.surfaces.routing import (
    ActorDependency,
    Caller,
    Served,
    agent_router,
    caller_of,
    read_json,
)

M = TypeVar("M", bound=Message)

LARGEST_BODY = 8 * 2**20
_ABOUT = {"name": "Assistant", "description": "Answers messages in a conversation."}
_CARD = {
    **_ABOUT,
    "capabilities": {"streaming": True},
    "defaultInputModes": ["text/plain", "application/json", "application/pdf", "image/*"],
    "defaultOutputModes": ["text/plain", "text/markdown", "application/json"],
    "skills": [{"id": "chat", **_ABOUT, "tags": ["chat"]}],
}


class _Call(BaseModel):
    jsonrpc: Literal["2.0"]
    id: StrictStr | StrictInt
    method: str
    params: dict[str, Any] = {}

    async def read(self, params: M) -> M:
        parse = partial(ParseDict, ignore_unknown_fields=True)
        try:
            await compute(parse, self.params, params)
        except (ParseError, TypeError, OverflowError) as error:
            raise BadRequest(f"{error!s:.200}") from None
        validate_proto_required_fields(params)
        return params

    def answer(self, result: Message) -> Json:
        return {"jsonrpc": "2.0", "id": self.id, "result": MessageToDict(result)}

    def refuse(self, error: errors.A2AError) -> Json:
        fault = {"code": errors.JSON_RPC_ERROR_CODE_MAP[type(error)], "message": error.message}
        fault["data"] = build_error_details(error)
        return {"jsonrpc": "2.0", "id": self.id, "error": fault}


def router(
    bot: Served, actor: ActorDependency, actions: Actions, card: Mapping[str, Any]
) -> APIRouter:
    described = {**_CARD, "version": version("agent-channels"), **card}
    try:
        ParseDict(described, a2a.AgentCard())
    except ParseError as error:
        raise ConfigError(f"`card` is not part of an agent card. {error}") from None
    router, who = agent_router(bot.runtime.lifespan), caller_of(bot, actor)

    @router.post("/a2a")
    async def call_a2a(request: Request, caller: Annotated[Caller, who]) -> Response:
        call = await read_json(request, _Call, LARGEST_BODY)
        error: errors.A2AError
        try:
            if request.headers.get(VERSION_HEADER, "").partition(".")[0] != "1":
                raise errors.VersionNotSupportedError(f"Send the header {VERSION_HEADER}: 1.0.")
            return await _Methods(bot.runtime, caller, actions).answer(call)
        except BadRequest as refusal:
            error = errors.InvalidParamsError(str(refusal))
        except NotFound:
            error = errors.TaskNotFoundError()
        except errors.A2AError as own:
            error = own
        return await caller.json(partial(call.refuse, error))

    whole = APIRouter()
    whole.include_router(router)

    @whole.get(AGENT_CARD_WELL_KNOWN_PATH, include_in_schema=False)
    @whole.get(f"/agent/a2a{AGENT_CARD_WELL_KNOWN_PATH}", include_in_schema=False)
    async def read_card(request: Request) -> dict[str, Any]:
        base = request.url.path.removesuffix(AGENT_CARD_WELL_KNOWN_PATH).removesuffix("/agent/a2a")
        url = str(request.url.replace(path=f"{base}/agent/a2a", query=""))
        interface = {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
        return {"supportedInterfaces": [interface], **described}

    return whole


class _Methods:
    """For one request."""

    def __init__(self, runtime: Runtime, caller: Caller, actions: Actions) -> None:
        self._runtime, self._caller, self._actions = runtime, caller, actions

    async def answer(self, call: _Call) -> Response:
        result: Message
        match call.method:
            case "SendMessage":
                sent = await call.read(a2a.SendMessageRequest())
                task = await self._send(sent.message, stream=False)
                wait = not sent.configuration.return_immediately
                result = a2a.SendMessageResponse(task=await task.read(wait=wait))
            case "SendStreamingMessage":
                sent = await call.read(a2a.SendMessageRequest())
                return self._stream(call, await self._send(sent.message, stream=True))
            case "SubscribeToTask":
                return self._stream(call, await _unfinished(await self._named(call)))
            case "GetTask":
                result = await (await self._named(call)).read()
            case "CancelTask":
                if not await (task := await self._named(call)).cancel():
                    raise errors.TaskNotCancelableError
                result = await task.read()
            case "ListTasks" | "GetExtendedAgentCard":
                raise errors.UnsupportedOperationError
            case method if "PushNotification" in method:
                raise errors.PushNotificationNotSupportedError
            case _:
                raise errors.MethodNotFoundError
        return await self._caller.json(partial(call.answer, result))

    async def _send(self, message: a2a.Message, *, stream: bool) -> Task:
        runs, actor = self._caller.runs, self._caller.actor
        if any(part.HasField("url") for part in message.parts):
            raise BadRequest("Send a file's bytes as `raw`. URLs are not fetched.")
        text = await compute("\n".join, filter(None, map(_text, message.parts)))
        raw = [part for part in message.parts if part.HasField("raw")]
        files = [attachment(part.raw, part.media_type, part.filename) for part in raw]
        # A caller may use one message id in many contexts.
        key = f"a2a {hashlib.sha256(message.SerializeToString(deterministic=True)).hexdigest()}"
        task = await self._find(message.task_id) if message.task_id else None
        if task and message.context_id not in ("", task.first.thread):
            raise BadRequest("The task is in another context.")
        if task and not await runs.started(key, actor=actor):
            await _unfinished(task)
        run = await runs.start(
            text,
            actor=actor,
            thread=task.first.thread if task else message.context_id or None,
            attachments=files,
            key=key,
            client_key=message.task_id or None,
            stream=stream,
            actions=self._actions,
        )
        return task or Task(self._runtime, self._caller, run)

    async def _named(self, call: _Call) -> Task:
        return await self._find((await call.read(a2a.GetTaskRequest())).id)

    async def _find(self, id: str) -> Task:
        first = await self._caller.runs.find(id, actor=self._caller.actor)
        return Task(self._runtime, self._caller, first)

    def _stream(self, call: _Call, task: Task) -> Response:
        def encode(update: Update) -> bytes:
            return sse(call.answer(to_stream_response(update)))

        async def frames() -> AsyncIterator[bytes]:
            async for update in task.follow():
                yield await compute(encode, update) if update.ByteSize() > 2**16 else encode(update)

        return self._caller.stream(task.first, frames())


async def _unfinished(task: Task) -> Task:
    if (await task.read()).status.state in TERMINAL_TASK_STATES:
        raise errors.UnsupportedOperationError("The task has ended. Go on in its context.")
    return task


def _text(part: a2a.Part) -> str:
    if not part.HasField("data"):
        return part.text
    try:
        return json.dumps(MessageToDict(part.data), ensure_ascii=False)
    except (ValueError, SerializeToJsonError):
        raise BadRequest("A data part has a number that JSON can't hold.") from None
