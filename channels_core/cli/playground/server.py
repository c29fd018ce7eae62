"""The page, and the few routes that it calls. They answer this machine's own page alone."""

import asyncio
import traceback
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from pydantic import Json
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from channels_core.calling import call
from channels_core.cli import project
from channels_core.cli.console import complain
from channels_core.cli.playground.feed import Feed
from channels_core.cli.playground.options import Options
from channels_core.cli.playground.stage import Stage, open_stage
from channels_core.errors import BadRequest, ChannelsError, ConfigError, NotFound
from channels_core.messages import File
from channels_core.testing import serve

LARGEST_UPLOAD = 50 * 2**20

_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; frame-ancestors 'self'; base-uri 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
]
_PICTURES = ("image/png", "image/jpeg", "image/webp", "image/gif")


@asynccontextmanager
async def playground(options: Options) -> AsyncIterator[str]:
    """Serve the page on loopback, and give its address. A bot that can't start is shown there."""
    host = _Host(options)
    try:
        await host.start_over()
        async with serve(_OwnPage(_routes(host), _HEADERS), port=options.port) as url:
            yield url
    finally:
        await host.close()


class _Host:
    def __init__(self, options: Options) -> None:
        self.feed = Feed()
        self._options = options
        self._project: project.Project | None = None
        self._stage: Stage | None = None
        self._stack = AsyncExitStack()
        self._lock = asyncio.Lock()

    async def stage(self) -> Stage:
        """What is sent while the bot starts over waits for the new one."""
        async with self._lock:
            if not self._stage:
                raise BadRequest("The bot isn't running.")
            return self._stage

    async def start_over(self) -> None:
        options = self._options
        async with self._lock:
            await self.close()
            try:
                user = project.user_or_default(options.user)
                if not self._project:
                    # In a thread, since the module may run an event loop of its own.
                    loaded = await call(_load, options)
                    self._project = loaded.rehearse(options.model)
                    loaded.app.add_middleware(_OwnPage)
                opening = open_stage(self._project, self.feed, user)
                self._stage = await self._stack.enter_async_context(opening)
            except Exception as error:
                complain(error)
                known = isinstance(error, ChannelsError) and not error.__cause__
                detail = "" if known else _traced(error.__cause__ or error)
                self.feed.begin("broken", summary=str(error), detail=detail)
            else:
                agent = self._project.config.agent
                self.feed.begin(
                    "ready",
                    bot=options.target,
                    agent=agent if isinstance(agent, str) else getattr(agent, "__name__", None),
                    channels=self._stage.channels,
                    user=user,
                    suggestions=options.suggestions,
                )

    async def close(self) -> None:
        self._stage = None
        await self._stack.aclose()


def _load(options: Options) -> project.Project:
    try:
        return project.load(options.target, tenant=options.tenant)
    except SystemExit as exit:
        raise ConfigError(f"The module exited as it was imported: {exit.code}") from exit


def _traced(error: BaseException) -> str:
    """Without the frames that only load the user's code, which would push it out of sight."""
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [
        frame
        for frame in trace.stack
        if "importlib" not in frame.filename and frame.filename not in (project.__file__, __file__)
    ]
    return "".join(trace.format())


def _routes(host: _Host) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.exception_handler(ChannelsError)
    async def refuse(request: Request, error: ChannelsError) -> Response:
        return JSONResponse({"detail": str(error)}, 404 if isinstance(error, NotFound) else 400)

    @app.get("/events")
    async def events(run: str = "", seen: int = 0) -> Response:
        return Response(host.feed.since(run, seen), media_type="application/json")

    @app.post("/say")
    async def say(
        channel: Annotated[str, Form()],
        text: Annotated[str, Form()] = "",
        file: UploadFile | None = None,
        user: Annotated[str, Form(pattern=r"^([1-9][0-9]{0,14}|[A-Z][A-Z0-9]{1,14})?$")] = "",
    ) -> None:
        attached = await _read(file) if file else None
        # A form turns each line break into two characters.
        await (await host.stage()).say(channel, text.replace("\r\n", "\n"), attached, user)

    @app.post("/tap")
    async def tap(
        channel: Annotated[str, Form()],
        message: Annotated[str, Form()],
        index: Annotated[int, Form()],
    ) -> None:
        await (await host.stage()).tap(channel, message, index)

    @app.post("/fill")
    async def fill(
        channel: Annotated[str, Form()],
        message: Annotated[str, Form()],
        values: Annotated[Json[dict[str, Any]], Form()],
    ) -> None:
        await (await host.stage()).fill(channel, message, values)

    @app.get("/scheduled")
    async def scheduled() -> dict[str, Any]:
        return await (await host.stage()).scheduled()

    @app.post("/advance")
    async def advance(seconds: Annotated[float, Form(ge=0, le=10**9)]) -> None:
        await (await host.stage()).advance(seconds)

    @app.post("/save")
    async def save() -> dict[str, object]:
        tape = (await host.stage()).tape
        return {"path": tape.save().as_posix(), "whole": not tape.ended}

    @app.post("/reset")
    async def reset() -> None:
        await host.start_over()

    @app.get("/files/{id}")
    async def file(id: str) -> Response:
        if not (found := (await host.stage()).files.get(id)):
            raise NotFound("There is no such file.")
        # Anything else could be a page, which would then run as ours.
        if found.media_type in _PICTURES or found.media_type.startswith("audio/"):
            return Response(found.data, media_type=found.media_type)
        return Response(found.data, headers={"content-disposition": "attachment"})

    async def office(scope: Scope, receive: Receive, send: Send) -> None:
        await (await host.stage()).office(scope, receive, send)

    app.mount("/bot", office)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


async def _read(upload: UploadFile) -> File:
    if not 0 < (upload.size or 0) <= LARGEST_UPLOAD:
        raise BadRequest(f"Attach a file of 1 byte to {LARGEST_UPLOAD // 2**20} MB.")
    return File(await upload.read(), upload.filename or "file", upload.content_type or "")


class _OwnPage:
    """Any site that is open in the browser can call loopback, or point its own name at it."""

    def __init__(self, app: ASGIApp, headers: list[tuple[bytes, bytes]] | None = None) -> None:
        self._app, self._headers = app, headers or []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *self._headers]
            await send(message)

        if scope["type"] == "http" and not _is_ours(Headers(scope=scope)):
            refusal = PlainTextResponse("Only the playground's page may call.", 403)
            await refusal(scope, receive, send)
        else:
            await self._app(scope, receive, with_headers)


def _is_ours(headers: Headers) -> bool:
    host = headers.get("host", "")
    # Following a link to the page is harmless, and a form that is posted has an Origin.
    return (
        host.partition(":")[0] in ("127.0.0.1", "localhost")
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and (
            headers.get("sec-fetch-site", "none") in ("none", "same-origin")
            or headers.get("sec-fetch-dest") == "document"
        )
    )
