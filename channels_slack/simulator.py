"""A stand-in for Slack's Web API, and for the people in a workspace."""

import hmac
import html
import json
import re
import time
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response

from channels_core.messages import File, Option
from channels_core.testing import Body, Call, CallKind, Refusal, Sent, Simulator, Written
from channels_slack import manifest, rules
from channels_slack.channel import Slack
from channels_slack.rules import refusal, require

_TOKEN = "simulated-token"
_SECRET = "simulated-signing-secret"
_KINDS: dict[str, CallKind] = {
    "chat.postMessage": "send",
    "files.completeUploadExternal": "send",
    "files-pri": "download",
}
_SCOPES = {"chat": "chat:write", "conversations": "im:write"}
_SCOPES |= {"users": "users:read", "bots": "users:read", "files": "files:write"}
_EVENTS = ("event_callback", "url_verification", "app_rate_limited")
_FORMS = ("block_actions", "view_submission")
_FAULTS = {"blocked": "channel_not_found", "markup": "invalid_blocks"}


@dataclass(frozen=True, slots=True, kw_only=True)
class _Sent(Sent):
    @property
    def html(self) -> str:
        """The blocks, as the app shows them."""
        return "".join(map(rules.to_html, self.payload.get("blocks", ()))) or html.escape(self.text)


class SlackSimulator(Simulator):
    """One app in one workspace. A member's id is the `user`; a channel's is the `group`.

    A `topic` is the `ts` of a thread's first message, and `payload["thread_ts"]` is where a
    message went.
    """

    faults = (*Simulator.faults, "markup")
    config_token = "simulated-config-token"
    secrets = (_TOKEN, _SECRET, config_token)
    account = "T0SIMULATED"
    bot = "U0SIMULATED"

    def __init__(self, channel: Slack) -> None:
        super().__init__(channel.name)
        self.manifest: Body = manifest("https://old.example/webhooks/slack")
        """The app's configuration, whose scopes the token has."""
        self.retired: set[str] = set()
        """The ids of the messages whose buttons were removed."""
        self.pinged: list[str] = []
        """Everyone that the bot's messages notified, such as "!channel"."""
        self._channel = channel
        self._people: dict[str, Body] = {}
        self._chats: dict[str, str] = {}
        self._uploads: dict[str, tuple[str, int]] = {}

    def channel_at(self, url: str, *, pace: bool = False) -> Slack:
        """A copy of the channel that talks to this app at `url`."""
        return self._channel.copy_with(
            token=self._token,
            signing_secret=_SECRET,
            api_url=url,
            team_id=self._channel.team_id and self.account,
            pace=pace and self._channel.pace,
        )

    def encode(self, body: Body) -> bytes:
        """An event is JSON. A press is a form with JSON in it, and a slash command a form."""
        if body.get("type") in _FORMS:
            body = {"payload": json.dumps(body)}
        is_form = "payload" in body or "command" in body
        return urlencode(body).encode() if is_form else super().encode(body)

    def sign(self, body: bytes) -> dict[str, str]:
        """The headers with the signature of `body`, as of now."""
        at, form = str(int(time.time())), re.match(rb"\w+=", body)
        digest = hmac.digest(_SECRET.encode(), b"v0:%b:%b" % (at.encode(), body), "sha256")
        return {
            "content-type": f"application/{'x-www-form-urlencoded' if form else 'json'}",
            "x-slack-request-timestamp": at,
            "x-slack-signature": f"v0={digest.hex()}",
        }

    def recognises(self, body: Body) -> bool:
        """Whether `body` is an event, a press or a slash command."""
        return body.get("type") in _EVENTS + _FORMS or "command" in body or set(body) == {"payload"}

    def deletion(self, message: Body) -> Body:
        """The person's deleting of what `message` built."""
        old = message["event"]
        place = {key: old[key] for key in ("type", "channel", "channel_type")}
        event = {"subtype": "message_deleted", "deleted_ts": old["ts"], "previous_message": old}
        return self._event({**place, **event, "ts": self._ts(), "hidden": True})

    @property
    def _token(self) -> str:
        return f"xoxb-{self.account}-1-{_TOKEN}"

    def _ts(self, second: int | None = None) -> str:
        return f"{second or self._now()}.{next(self.ids) % 10**6:06}"

    def _room(self, chat: str, group: bool) -> str:
        room = f"D{chat}" if not group else chat if chat[0] in "CG" else f"C{chat}"
        self._chats[room] = chat
        return room

    def _event(self, event: Body) -> Body:
        installed = {"team_id": self.account, "user_id": self.bot, "is_bot": True}
        envelope = {"type": "event_callback", "team_id": self.account, "event": event}
        return envelope | {"event_id": f"Ev{next(self.ids)}", "authorizations": [installed]}

    def _message(self, written: Written) -> Body:
        self._people[written.user] = {"real_name": written.name, "locale": written.language}
        text = html.escape(written.text, quote=False)
        event: Body = {"type": "message", "user": written.user, "ts": self._ts(written.timestamp)}
        event["text"] = f"<@{self.bot}> {text}".rstrip() if written.mention else text
        event["channel"] = self._room(written.group or written.user, bool(written.group))
        event["channel_type"] = "channel" if written.group else "im"
        if quote := written.quote:
            event |= self._thread(quote) or {"thread_ts": quote.id, "parent_user_id": self.bot}
        elif written.topic:
            event |= {"thread_ts": written.topic, "parent_user_id": written.user}
        if file := written.file:
            id = self._keep(file)
            shared = {"id": id, "name": file.name, "mimetype": file.media_type}
            shared |= {"subtype": "slack_audio"} if file.media_type.startswith("audio/ogg") else {}
            event |= {"subtype": "file_share", "files": [shared | self._about(id)]}
        return self._event(event)

    def _about(self, id: str) -> Body:
        url = f"https://files.slack.com/files-pri/{id}"
        return {"size": len(self._files[id].data), "url_private": url}

    def _thread(self, sent: Sent) -> Body:
        if not (parent := sent.payload.get("thread_ts")):
            return {}
        ours = any(each.id == parent for each in self.sent)
        return {"thread_ts": parent, "parent_user_id": self.bot if ours else "U0SOMEONE"}

    def _tap(self, sent: Sent, option: Option, user: str) -> Body:
        control = next(each for each in _controls(sent.payload) if option in _options([each]))
        chosen = {"text": {"type": "plain_text", "text": option.label}, "value": option.value}
        action = {"type": control["type"], "action_id": control["action_id"]}
        action |= chosen if control["type"] == "button" else {"selected_option": chosen}
        shown = {"text": sent.payload["text"], "blocks": sent.payload["blocks"]}
        return {
            "type": "block_actions",
            "team": {"id": self.account},
            "user": {"id": user},
            "channel": {"id": self._room(sent.chat, sent.group)},
            "message": {"user": self.bot, "ts": sent.id, **shown, **self._thread(sent)},
            "actions": [{**action, "action_ts": self._ts()}],
        }

    def _call(self, request: Request, params: Body) -> Call:
        _, first, *rest = request.scope["path"].split("/")
        method = rest[0] if first == "api" and rest else first
        for key in ("blocks", "files"):
            if isinstance(params.get(key), str):
                params[key] = json.loads(params[key])
        room = params.get("channel") or params.get("channel_id")
        chat = room and self._chats.get(room, room)
        return Call(method, params, _KINDS.get(method, "other"), chat)

    def _authorize(self, request: Request) -> None:
        path, given = request.scope["path"], request.headers.get("authorization")
        if path.startswith("/api/"):
            token = self.config_token if "apps.manifest" in path else self._token
            require(given == f"Bearer {token}", "invalid_auth" if given else "not_authed")

    def _refusal(self, call: Call, after: float | None) -> Refusal:
        if call.fault == 429:
            wait = {"retry-after": str(1 if after is None else round(after))}
            return Refusal(429, {"ok": False, "error": "ratelimited"}, wait)
        if isinstance(call.fault, int):
            return refusal("service_unavailable", call.fault)
        status = 404 if call.kind == "download" else 200
        return refusal(_FAULTS.get(str(call.fault), "invalid_arguments"), status)

    async def _answer(self, request: Request, call: Call) -> Response:
        scopes = self.manifest["oauth_config"]["scopes"]["bot"]
        id = request.scope["path"].rpartition("/")[2]
        if call.method == "files-pri":
            signed_in = request.headers.get("authorization") == f"Bearer {self._token}"
            if not (signed_in and "files:read" in scopes):
                return RedirectResponse("https://workspace.invalid/?redir=file", 302)
            return Response(self._files[id].data) if id in self._files else Response(None, 404)
        if call.method == "upload":
            name, length = self._uploads[id]
            if len(data := await request.body()) != length:
                return Response(None, 500)
            self._files[id] = File(data, name)
            return PlainTextResponse(f"OK - {length}")
        needed = "files:read" if call.method == "files.info" else None
        needed = needed or _SCOPES.get(call.method.partition(".")[0])
        require(needed in (None, *scopes), "missing_scope")
        try:
            result = self._method(call, str(request.base_url))
        except (LookupError, TypeError, ValueError):
            raise refusal("invalid_arguments") from None
        return JSONResponse({"ok": True, **result}, headers={"x-oauth-scopes": ",".join(scopes)})

    def _method(self, call: Call, origin: str) -> Body:
        params = call.params
        match call.method:
            case "chat.postMessage":
                call.sent = self._shown(call, self._ts())
                return {"ts": call.sent.id, "channel": self._room(call.sent.chat, call.sent.group)}
            case "chat.update":
                self._update(call)
            case "chat.delete":
                call.was = self._posted(call)
            case "files.getUploadURLExternal":
                require(int(params["length"]) > 0 and params["filename"], "invalid_arguments")
                self._uploads[id := str(next(self.ids))] = params["filename"], int(params["length"])
                return {"upload_url": f"{origin}upload/{id}", "file_id": id}
            case "files.completeUploadExternal":
                require(params["channel_id"][0] in "CDG", "invalid_arguments")
                id = params["files"][0]["id"]
                require(self._uploads.pop(id, None) and id in self._files, "file_not_found")
                call.sent = self._shown(call, id, self._files[id])
                return {"files": params["files"]}
            case "files.info":
                require(params["file"] in self._files, "file_not_found")
                return {"file": self._about(params["file"])}
            case "conversations.open":
                return {"channel": {"id": self._room(params["users"], False)}}
            case "conversations.history" | "conversations.replies":
                require(params["channel"][0] in "CDG", "channel_not_found")
                place = (call.chat, params["ts"] if call.method.endswith("replies") else None)
                ours = [s for s in self.sent if (s.chat, s.payload.get("thread_ts")) == place]
                return {"messages": [{"ts": s.id, "blocks": s.payload.get("blocks")} for s in ours]}
            case "users.info":
                require(params["user"] in self._people, "user_not_found")
                return {"user": {"id": params["user"], **self._people[params["user"]]}}
            case "auth.test":
                me = {"user": "simulated_bot", "user_id": self.bot, "bot_id": "B0SIMULATED"}
                return {**me, "team": "Simulated", "team_id": self.account}
            case "bots.info":
                return {"bot": {"id": params["bot"], "app_id": "A0SIMULATED"}}
            case "apps.manifest.export" | "apps.manifest.update":
                require(params["app_id"] == "A0SIMULATED", "invalid_app_id")
                if call.method.endswith("update"):
                    self.manifest = dict(rules.check_manifest(params["manifest"]))
                return {"manifest": self.manifest}
            case _:
                raise refusal("unknown_method")
        return {}

    def _shown(self, call: Call, id: str, file: File | None = None) -> Sent:
        params, blocks = call.params, call.params.get("blocks") or []
        require(call.chat, "channel_not_found")
        require(file or blocks or params.get("text"), "no_text")
        rules.check_blocks(blocks)
        self.pinged += rules.pings(params)
        controls, text = _controls(params), html.unescape(params.get("text", "")[:40_000])
        links = (Option(each["text"]["text"], each["url"]) for each in controls if "url" in each)
        return _Sent(
            channel=self.name,
            chat=call.chat or "",
            id=id,
            text=rules.text_of(blocks) if blocks else text,
            file=file,
            options=_options(controls),
            link=next(links, None),
            group=(params.get("channel") or params["channel_id"])[0] in "CG",
            payload=params,
        )

    def _posted(self, call: Call) -> Sent:
        """Only a new message may name a member in place of a chat."""
        require(call.params["channel"][0] in "CDG", "channel_not_found")
        wanted = (call.params["ts"], call.chat)
        found = next((each for each in reversed(self.sent) if (each.id, each.chat) == wanted), None)
        if not found:
            raise refusal("message_not_found")
        return found

    def _update(self, call: Call) -> None:
        old = self._posted(call)
        require(len(call.params.get("text", "").encode()) <= 4000, "msg_too_long")
        new = self._shown(call, old.id)
        if old.options and not new.options:
            self.retired.add(old.id)
        else:
            call.was, call.edited = old, replace(new, payload={**old.payload, **new.payload})


def _controls(params: Any) -> list[Body]:
    blocks = params.get("blocks") or ()
    return [each for block in blocks if block["type"] == "actions" for each in block["elements"]]


def _options(controls: list[Body]) -> tuple[Option, ...]:
    offered = (each for control in controls for each in control.get("options", [control]))
    return tuple(
        Option(each["text"]["text"], each["value"], each.get("description", {}).get("text", ""))
        for each in offered
        if "value" in each
    )
