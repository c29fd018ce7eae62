"""The base of every simulator: a platform's API as an ASGI app, and the people who write to it."""

import html
import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from typing import Any, ClassVar, Literal, Protocol, runtime_checkable

import aiohttp
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from channels_core.channel import Channel, Webhook
from channels_core.messages import File, Option, Status
from channels_core.testing.faults import Fault, Faults, Plan

USER = "15550100001"
"""Who writes, unless a test says otherwise."""

PUBLIC_URL = "https://bot.example/webhooks/simulated"
"""The made-up public address of a simulated channel's route. Nothing ever connects to it."""

Body = dict[str, Any]
CallKind = Literal["send", "typing", "download", "other"]


@dataclass(frozen=True, slots=True)
class Input:
    """One control of a platform's own form."""

    name: str
    label: str
    kind: Literal["text", "date", "choice", "choices"]
    required: bool
    options: tuple[Option, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Sent:
    """A message that reached a phone."""

    channel: str
    chat: str
    """The `user` or `group`, as a test gives it."""
    id: str
    text: str
    file: File | None = None
    options: tuple[Option, ...] = ()
    link: Option | None = None
    """A button that opens its `value`."""
    form: str = ""
    """The label of a button that opens a form, whose controls are `inputs`."""
    inputs: tuple[Input, ...] = ()
    entities: tuple[Mapping[str, Any], ...] = ()
    group: bool = False
    payload: Mapping[str, Any] = field(default_factory=dict, repr=False)
    account: str = field(default="", repr=False)

    @property
    def html(self) -> str:
        """The text as the app shows it. Safe to put in a page, under `white-space: pre-wrap`."""
        return html.escape(self.text)


@dataclass(slots=True)
class Call:
    """One request to the platform's API, and what came of it."""

    method: str
    params: Body
    kind: CallKind = "other"
    chat: str | None = None
    account: str = ""
    status: int = 200
    fault: Fault | None = None
    sent: Sent | None = None
    draft: Sent | None = None
    """An unfinished answer, which the app shows until the next draft or message."""
    edited: Sent | None = None
    """What an earlier message with the same id now shows."""
    was: Sent | None = None
    """The message that was `edited`, or else deleted."""


@dataclass(frozen=True, slots=True)
class Written:
    """What `Simulator.message` was given, for a platform to put in its own shape."""

    text: str
    user: str
    name: str
    file: File | None
    group: str | None
    mention: bool
    topic: str | None
    quote: Sent | None
    album: str | None
    language: str | None
    hide_phone: bool
    timestamp: int


class Refusal(Exception):
    """The API's answer to a request that it doesn't take."""

    def __init__(self, status: int, body: Body, headers: Mapping[str, str] | None = None) -> None:
        self.status, self.body, self.headers = status, body, headers


class Simulator(ABC):
    """A stand-in for one platform: its API as an ASGI app, and the webhooks that it would post."""

    faults: ClassVar[tuple[Fault, ...]] = (429, 500, "drop", "blocked", "refused")
    """The named faults that this platform has. Any other number is the platform's own code."""
    lacks: Collection[Literal["times", "quotes", "file names", "tapped messages"]] = ()
    """What the platform's webhooks don't tell, and the contract therefore doesn't ask for."""
    secrets: ClassVar[tuple[str, ...]]
    """The made-up credentials, which no log or error may show."""

    account = ""
    """The made-up account's id. Set it before `channel_at` to stand in for a given account."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.sent: list[Sent] = []
        self.requests: list[Call] = []
        self.clock: Callable[[], float] = time.time
        self.ids = count(1001)
        """Where the ids of messages, updates and files come from."""
        self.route: Callable[[], str] | None = None
        """Where `PUBLIC_URL` leads: the route of a running bot."""
        self._files: dict[str, File] = {}
        self._hosted: dict[str, File] = {}
        self._faults = Faults()
        self._listeners: list[Callable[[Call], object]] = []

    @abstractmethod
    def channel_at(self, url: str, *, pace: bool = False) -> Channel:
        """A copy of the channel, with made-up credentials, that talks to this app at `url`.

        It is of the channel's own class, with its attributes and limits. Only with `pace` does it
        keep the channel's rates.
        """

    @abstractmethod
    def sign(self, body: bytes) -> dict[str, str]:
        """The headers with which the platform would post `body`."""

    @abstractmethod
    def recognises(self, body: Body) -> bool:
        """Whether `body` has the shape of this platform's webhooks."""

    def encode(self, body: Body) -> bytes:
        """`body` as the platform posts it. Where that is a form, `sign` sets the content-type."""
        return json.dumps(body).encode()

    def signed(self, body: Body | bytes) -> Webhook:
        """The signed request in which the platform would post `body`."""
        raw = body if isinstance(body, bytes) else self.encode(body)
        headers = {"content-type": "application/json", **self.sign(raw)}
        return Webhook(headers, raw, PUBLIC_URL, datetime.fromtimestamp(self.clock(), UTC))

    def host(self, file: File) -> str:
        """An address from which the platform can fetch `file`, where no bot runs to serve it."""
        self._hosted[url := f"{PUBLIC_URL}?file={next(self.ids)}"] = file
        return url

    def message(
        self,
        text: str = "",
        *,
        user: str = USER,
        name: str = "Ana",
        file: File | None = None,
        group: str | None = None,
        mention: bool = True,
        topic: str | None = None,
        quote: Sent | None = None,
        album: str | None = None,
        language: str | None = None,
        hide_phone: bool = False,
        sent_at: datetime | None = None,
    ) -> Body:
        """A person's message. In a `group`, it starts by naming the bot unless `mention` is off.

        An Ogg file is a voice note. A platform leaves out what it has no place for.
        """
        timestamp = self._now(sent_at)
        text = text or (file.caption if file else "")
        mention = mention and group is not None
        return self._message(
            Written(
                text, user, name, file, group, mention, topic, quote, album, language, hide_phone,
                timestamp,
            )
        )  # fmt: skip

    def tap(self, sent: Sent, label: str, *, user: str | None = None) -> Body:
        """A press on a button or row. Where the choice is numbered lines, the typed number."""
        user = user or (USER if sent.group else sent.chat)
        for option in sent.options:
            if option.label == label:
                return self._tap(sent, option, user)
        if line := re.search(rf"^(\w+)\. {re.escape(label)}(?:$|: )", sent.text, re.MULTILINE):
            return self.message(line[1], user=user, group=sent.chat if sent.group else None)
        raise LookupError(f"No choice {label!r} in {sent!r}.")

    def fill(self, sent: Sent, values: Mapping[str, Any]) -> Body:
        """The form that `sent` opens, filled in by field name. A choice is given by its label."""
        raise NotImplementedError(f"{self.name} asks a form field by field.")

    def status(self, sent: Sent, status: Status, code: int | None = None) -> Body:
        """The platform's later word on a message."""
        raise NotImplementedError(f"{self.name} has no delivery statuses.")

    def echo(self, text: str, *, user: str = USER, sent_at: datetime | None = None) -> Body:
        """A message that the owner typed to `user` in the platform's own app."""
        raise NotImplementedError(f"{self.name} has no echoes.")

    def reaction(self, sent: Sent, emoji: str, *, user: str | None = None) -> Body:
        """An emoji that a person puts on one of the bot's messages."""
        raise NotImplementedError(f"{self.name} has no reactions.")

    def deletion(self, message: Body) -> Body:
        """The person's deleting, for everyone, of what `message` built."""
        raise NotImplementedError(f"{self.name} doesn't report deletions.")

    def files_in(self, body: Body) -> dict[str, File]:
        """The files that a body names, by their ids."""
        named = set(re.findall(r'"(\d+)"', json.dumps(body)))
        return {ref: self._files[ref] for ref in named if ref in self._files}

    def hold(self, files: Mapping[str, File]) -> None:
        """Have another run's files ready for download, under the ids that they had."""
        self._files |= files

    def subscribe(self, listener: Callable[[Call], object]) -> Callable[[], None]:
        """Call `listener` as each request is answered. The result ends that."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def fail(
        self,
        fault: Fault,
        *,
        times: int = 1,
        skip: int = 0,
        chat: str | None = None,
        after: float | None = None,
        on: str = "send",
    ) -> None:
        """Fail `times` calls, once `skip` have passed. "drop" takes the call, then hangs up.

        `after` is the wait that a 429 asks for. `on` is a `Call.kind` or a `Call.method`.
        """
        self._faults.plans.append(Plan(self._known(fault), times, skip, chat, after, on))

    def chaos(self, odds: Mapping[Fault, float], *, seed: int) -> None:
        """Fail sends at random, as in `{429: 0.05, "drop": 0.01}`. Empty odds end it."""
        self._faults.odds = {self._known(fault): share for fault, share in odds.items()}
        self._faults.dice.seed(seed)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        try:
            call = self._call(request, await _params(request))
        except ClientDisconnect:
            return
        try:
            self._authorize(request)
            call.fault, after = self._faults.take(call.kind, call.method, call.chat)
            if call.fault not in (None, "drop"):
                raise self._refusal(call, after)
            response = await self._answer(request, call)
        except Refusal as refusal:
            response = JSONResponse(refusal.body, refusal.status, refusal.headers)
        call.status = response.status_code
        self.requests.append(call)
        if call.sent:
            self.sent.append(call.sent)
        elif call.was:
            at = self.sent.index(call.was)
            self.sent[at : at + 1] = [call.edited] if call.edited else []
        for listener in tuple(self._listeners):
            listener(call)
        if call.fault == "drop":
            # An ASGI server closes the connection when a response is left unfinished.
            await send({"type": "http.response.start", "status": 200, "headers": []})
        else:
            await response(scope, receive, send)

    @abstractmethod
    def _call(self, request: Request, params: Body) -> Call:
        """Name the request, without judging it."""

    @abstractmethod
    def _authorize(self, request: Request) -> None:
        """Raise a Refusal unless the request has the made-up credentials."""

    @abstractmethod
    async def _answer(self, request: Request, call: Call) -> Response:
        """Do what the platform would, setting `call.sent` for a message, or raise a Refusal."""

    @abstractmethod
    def _refusal(self, call: Call, after: float | None) -> Refusal:
        """`call.fault` in the platform's words."""

    @abstractmethod
    def _message(self, written: Written) -> Body:
        """The webhook that brings what a person wrote."""

    def _tap(self, sent: Sent, option: Option, user: str) -> Body:
        raise NotImplementedError(f"{self.name} has no buttons.")

    async def _fetch(self, url: str) -> File | None:
        """The file at an address that was sent, as the platform would get it. None if it can't."""
        address, _, query = url.partition("?")
        if url in self._hosted or not (self.route and address == PUBLIC_URL):
            return self._hosted.get(url)
        with suppress(aiohttp.ClientError):
            async with aiohttp.request("GET", f"{self.route()}?{query}") as response:
                if response.ok and (named := response.content_disposition):
                    return File(await response.read(), named.filename or "", response.content_type)
        return None

    def _keep(self, file: File) -> str:
        """Hold a file for download, under a new id."""
        self._files[ref := str(next(self.ids))] = file
        return ref

    def _now(self, unless: datetime | None = None) -> int:
        return int(unless.timestamp() if unless else self.clock())

    def _known(self, fault: Fault) -> Fault:
        if isinstance(fault, str) and fault not in self.faults:
            raise ValueError(f"{self.name} has no fault {fault!r}. Choose from {self.faults}.")
        return fault


@runtime_checkable
class Simulated(Protocol):
    """A channel that the test kit and the playground can run without an account."""

    def simulator(self) -> Simulator:
        """A new stand-in for the channel's platform."""


async def _params(request: Request) -> Body:
    """The query, and the JSON or the form. An upload is a `File`; what can't be read is absent."""
    params: Body = dict(request.query_params)
    if "form" in request.headers.get("content-type", ""):
        async with request.form() as form:
            for key, value in form.items():
                if not isinstance(value, UploadFile):
                    params[key] = value
                elif data := await value.read():
                    params[key] = File(data, value.filename or key, value.content_type or "")
        return params
    try:
        return {**params, **json.loads(await request.body())}
    except (ValueError, TypeError):
        return params
