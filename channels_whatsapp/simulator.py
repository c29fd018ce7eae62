"""A stand-in for the Cloud API."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from channels_core.catalog import Template
from channels_core.messages import File, Option, Part, Status
from channels_core.testing import USER, Body, Call, Input, Refusal, Sent, Written
from channels_core.testing.graph import GraphSimulator, refusal
from channels_core.testing.whatsapp import WhatsAppSent
from channels_whatsapp import rules
from channels_whatsapp.channel import WhatsApp
from channels_whatsapp.rules import require, sized
from channels_whatsapp.simulated_flows import Flows, entered
from channels_whatsapp.simulated_templates import Library

_BUSINESS, _NUMBER = "100000000000002", "100000000000001"
_DISPLAY = "15550109999"
_USER_ID = "ZZ."
"""A made-up user id is this and the user's digits."""
_COUNTRY = "1"
"""The calling code of the business's numbers."""
_CODES = {429: 130429, 500: 131000, "blocked": 131026, "window": 131047, "refused": 131009}
_HOOKS = "webhook_configuration"


class WhatsAppSimulator(GraphSimulator):
    """The Cloud API of one Meta app, with its business account and its numbers."""

    account = _NUMBER

    def __init__(self, channel: WhatsApp) -> None:
        super().__init__(channel.name)
        self.number = _NUMBER
        """The id of the business number that people write to. Set it to use a second one."""
        self.aliases: dict[str, str] = {}
        """Numbers that WhatsApp knows in another form, as it does many Brazilian ones."""
        self.listed: set[str] | None = None
        """Makes it a test number, which may write only to these, each in just this form."""
        self.token_names_business = True
        """Whether the token's permissions list the business account. Not all real ones do."""
        self.number_names_business = True
        """Whether the token may read the number's health, which names its business account."""
        self._channel = channel
        self._apps: list[Body] = []
        self._diverted = ""
        self._authors: dict[str, str] = {}
        self._templates, self._flows = Library(), Flows()
        self._no_marketing: set[str] = set()

    def channel_at(self, url: str, *, pace: bool = False) -> WhatsApp:
        """A copy of the channel, with made-up credentials, that talks to this app at `url`."""
        self.number = self.account
        return self._channel.copy_with(
            **self._settings(url),
            phone_number_id=self.account,
            pace=pace and self._channel.pace,
            render_template=self._render_template,
        )

    def approve(self, example: Template, status: str = "approved") -> None:
        """Give the account a template with the blanks, header and buttons of `example`.

        From then on, a template that wasn't approved is refused, as is one that doesn't match.
        """
        self._templates.approve(example, status)

    def preference(self, *, marketing: bool, user: str = USER) -> Body:
        """The notice that `user` has turned marketing messages off or on. Off refuses them."""
        (self._no_marketing.discard if marketing else self._no_marketing.add)(user)
        ids = {"wa_id": user, "user_id": _USER_ID + user}
        choice = {"category": "marketing_messages", "value": "resume" if marketing else "stop"}
        item = {**ids, **choice, "timestamp": self._now()}
        return _webhook(self.number, "user_preferences", contacts=[ids], user_preferences=[item])

    def recognises(self, body: Body) -> bool:
        """Whether `body` is about a WhatsApp business account."""
        return body.get("object") == "whatsapp_business_account"

    def fill(self, sent: Sent, values: Mapping[str, Any]) -> Body:
        """A completed Flow. Raises ValueError for what the phone wouldn't let a person send."""
        parameters = sent.payload["interactive"]["action"]["parameters"]
        response = self._flows.response(parameters, entered(sent.inputs, values))
        reply = {"name": "flow", "body": "Sent", "response_json": response}
        return self._reply(sent, sent.chat, "interactive", type="nfm_reply", nfm_reply=reply)

    def status(
        self, sent: Sent, status: Status, code: int | None = None, *, category: str | None = None
    ) -> Body:
        """A status webhook. `code` is the error of one that failed, and `category` its pricing."""
        item: Body = {"id": sent.id, "status": status, "timestamp": str(self._now())}
        if "to" in sent.payload:
            item["recipient_id"] = sent.chat
        item["recipient_user_id"] = sent.payload.get("recipient", _USER_ID + sent.chat)
        if category:
            kind = "free_customer_service" if category == "service" else "regular"
            pricing = {"pricing_model": "PMP", "type": kind, "category": category}
            item["pricing"] = pricing | {"billable": kind == "regular"}
        if status == "failed":
            item["errors"] = [{"code": code or 131026, "title": "Simulated failure"}]
        return _webhook(sent.account, "messages", statuses=[item])

    def echo(self, text: str, *, user: str = USER, sent_at: datetime | None = None) -> Body:
        """A message that the owner typed to `user` in the Business app."""
        item = {"from": _DISPLAY, "to": user, "to_user_id": _USER_ID + user, "id": self._wamid()}
        content = {"timestamp": str(self._now(sent_at)), "type": "text", "text": {"body": text}}
        return _webhook(self.number, "smb_message_echoes", message_echoes=[item | content])

    def reaction(self, sent: Sent, emoji: str, *, user: str | None = None) -> Body:
        """An emoji that a person puts on one of the bot's messages."""
        return self._about(user or sent.chat, "reaction", message_id=sent.id, emoji=emoji)

    def deletion(self, message: Body) -> Body:
        """The person's deleting, for everyone, of what `message` built."""
        id = message["entry"][0]["changes"][0]["value"]["messages"][0]["id"]
        return self._about(self._authors[id], "revoke", original_message_id=id)

    def new_number(self, number: str, *, user: str = USER, hide_phone: bool = False) -> Body:
        """The notice that `user` now has `number`, and with it a new user id."""
        change = {"user_id": _USER_ID + number, "previous_user_id": _USER_ID + user}
        item: Body = {"id": self._wamid(), "timestamp": str(self._now()), "type": "system"}
        if hide_phone:
            item["system"] = {"type": "user_changed_user_id", **change}
        else:
            item["system"] = {"type": "user_changed_number", "wa_id": number, **change}
            item["from"] = user
        return _webhook(self.number, "messages", messages=[item])

    def _render_template(self, template: Template) -> Part:
        self._templates.see(template)
        return self._channel.render_template(template)

    def _message(self, written: Written) -> Body:
        item: Body = {"timestamp": str(written.timestamp)}
        if file := written.file:
            kind = file.media_type.partition("/")[0]
            kind = kind if kind in ("image", "audio", "video") else "document"
            media: Body = {"id": self._keep(file), "mime_type": file.media_type}
            if kind == "audio":
                media["voice"] = file.media_type.startswith("audio/ogg")
            elif written.text:
                media["caption"] = written.text
            if kind == "document":
                media["filename"] = file.name
            item |= {"type": kind, kind: media}
        else:
            item |= {"type": "text", "text": {"body": written.text}}
        if written.quote:
            item["context"] = {"from": _DISPLAY, "id": written.quote.id}
        if written.group:
            item["group_id"] = written.group
        return self._from(self.number, written.user, written.name, item, written.hide_phone)

    def _tap(self, sent: Sent, option: Option, user: str) -> Body:
        if "template" in sent.payload:
            return self._reply(sent, user, "button", payload=option.value, text=option.label)
        kind = f"{sent.payload['interactive']['type']}_reply"
        chosen = {kind: {"id": option.value, "title": option.label}}
        return self._reply(sent, user, "interactive", type=kind, **chosen)

    def _reply(self, sent: Sent, user: str, kind: str, **content: Any) -> Body:
        context = {"from": _DISPLAY, "id": sent.id}
        item = {"timestamp": str(self._now()), "context": context, "type": kind, kind: content}
        return self._from(sent.account, user, "Ana", item, "recipient" in sent.payload)

    def _about(self, user: str, kind: str, **content: str) -> Body:
        item = {"timestamp": str(self._now()), "type": kind, kind: content}
        return self._from(self.number, user, "Ana", item, hide_phone=False)

    def _from(self, number: str, user: str, name: str, item: Body, hide_phone: bool) -> Body:
        user_id = _USER_ID + user if user.isdigit() else user
        contact: Body = {"profile": {"name": name}, "user_id": user_id}
        item = {"id": self._wamid(), "from_user_id": user_id, **item}
        if not hide_phone:
            contact["wa_id"] = item["from"] = user
        self._authors[item["id"]] = user
        return _webhook(number, "messages", contacts=[contact], messages=[item])

    def _wamid(self) -> str:
        return f"wamid.{next(self.ids)}"

    def _call(self, request: Request, params: Body) -> Call:
        node, _, edge = request.scope["path"].lstrip("/").partition("/")[2].partition("/")
        if edge == "messages" and params.get("status") == "read":
            author = self._authors.get(str(params.get("message_id")))
            return Call("typing", params, "typing", author, node)
        if edge == "messages":
            to = _dialled(str(params.get("to", "")))
            to = to or str(params.get("recipient", "")).removeprefix(_USER_ID)
            return Call("messages", params, "send", self.aliases.get(to, to), node)
        if node in self._files:
            return Call(edge or "media_url", params, "download", account=node)
        return Call(edge or node, params, account=node)

    def _refusal(self, call: Call, after: float | None) -> Refusal:
        code = _CODES.get(call.fault, call.fault)
        assert isinstance(code, int)
        return refusal(code, "Simulated fault", 500 if call.fault == 500 else 400)

    async def _answer(self, request: Request, call: Call) -> Response:
        if call.method == "bytes":
            return Response(self._files[call.account].data)
        try:
            return JSONResponse(
                self._send(call) if call.kind == "send" else self._other(request, call)
            )
        except (KeyError, TypeError, ValueError) as error:
            raise refusal(100, f"Missing or invalid parameter {error}") from None

    def _send(self, call: Call) -> Body:
        params, chat = call.params, call.chat or ""
        require(params["messaging_product"] == "whatsapp" and chat, "Invalid parameter", 100)
        allowed = self.listed is None or params.get("to", "").removeprefix("+") in self.listed
        require(allowed, "Recipient phone number not in allowed list", 131030)
        kind = params["type"]
        content = params[kind]
        file, link, form = None, None, ""
        inputs: tuple[Input, ...] = ()
        options: tuple[Option, ...] = ()
        if kind == "text":
            text = sized(content["body"], 4096, "the text")
        elif kind == "interactive":
            text = sized(content["body"]["text"], 1024, "the body")
            if content["type"] == "flow":
                inputs = self._flows.read(content["action"]["parameters"])
                form = content["action"]["parameters"]["flow_cta"]
            else:
                options, link = rules.read_interactive(content)
        elif kind == "template":
            shown = self._templates.read(content, self._files)
            unwanted = shown.marketing and chat in self._no_marketing
            require(not unwanted, "The recipient has stopped marketing messages.", 131050)
            text, file, options, link = shown.text, shown.file, tuple(shown.options), shown.link
        else:
            file = self._files[content["id"]]
            require(kind == "document" or file.media_type.startswith(kind), "Wrong media", 131053)
            text = sized(
                content.get("caption", ""), 0 if kind == "audio" else 1024, "caption", least=0
            )
            if kind == "document":  # The phone goes by the name.
                file = File(file.data, content["filename"])
        id = self._wamid()
        # A user id in `to` is accepted, and vanishes.
        if params.get("to", "0").removeprefix("+").isdigit():
            call.sent = WhatsAppSent(
                channel=self.name,
                chat=chat,
                id=id,
                text=text,
                file=file,
                options=options,
                link=link,
                form=form,
                inputs=inputs,
                payload=params,
                account=call.account,
            )
        if "to" in params:
            contact = {"input": params["to"], "wa_id": chat}
        else:
            contact = {"input": params["recipient"], "user_id": params["recipient"]}
        return {"messaging_product": "whatsapp", "contacts": [contact], "messages": [{"id": id}]}

    def _other(self, request: Request, call: Call) -> Any:
        params = call.params
        match request.method, call.method:
            case "POST", "typing":
                require(params["message_id"], "Invalid message id", 100)
            case "POST", "media":
                require(params["messaging_product"] == "whatsapp", "Invalid parameter", 100)
                rules.check_upload(params["file"])
                return {"id": self._keep(params["file"])}
            case "GET", "media_url":
                file = self._files[call.account]
                url = f"{request.url}/bytes"
                return {"url": url, "mime_type": file.media_type, "file_size": len(file.data)}
            case "GET", "debug_token":
                targets = {"target_ids": [_BUSINESS]} if self.token_names_business else {}
                scopes = [{"scope": "whatsapp_business_management", **targets}]
                return {"data": {"app_id": self.app, "expires_at": 0, "granular_scopes": scopes}}
            case "GET", "message_templates":
                return _page(self._templates.listed(), params)
            case "GET", "flows":
                return _page(self._flows.listed(), params)
            case "POST", "flows":
                return self._flows.create(str(next(self.ids)), params)
            case "POST", "publish":
                self._flows.publish(call.account)
            case "GET", "subscriptions":
                return {"data": self._subscriptions}
            case "POST", "subscriptions":
                self._point_webhook(params, rules.field)
            case "GET", "subscribed_apps":
                return {"data": self._apps}
            case "POST", "subscribed_apps":
                self._apps = [{"whatsapp_business_api_data": {"id": self.app}}]
            case "GET", node if (
                node in (self.account, self.number) and params.get("fields") == "health_status"
            ):
                require(self.number_names_business, "Permissions error", 200)
                ids = {"PHONE_NUMBER": node, "WABA": _BUSINESS, "APP": self.app}
                entities = [{"entity_type": kind, "id": id} for kind, id in ids.items()]
                return {"id": node, "health_status": {"entities": entities}}
            case "GET", node if node == self.account:
                hooks = {"phone_number": self._diverted} if self._diverted else {}
                return {"id": node, "display_phone_number": f"+{_DISPLAY}", _HOOKS: hooks}
            case "POST", node if node == self.account:
                self._diverted = params[_HOOKS]["override_callback_uri"]
                require(not self._diverted or params[_HOOKS]["verify_token"], "No token", 100)
            case _:
                raise refusal(100, "Unsupported request: the object does not exist.", subcode=33)
        return {"success": True}


def _page(items: list[Body], params: Body) -> Body:
    start = int(params.get("after", 0))
    end = start + int(params.get("limit", 25))
    more = {"next": "https://graph.invalid/next"} if items[end:] else {}
    return {"data": items[start:end], "paging": {"cursors": {"after": str(end)}, **more}}


def _dialled(to: str) -> str:
    """Meta may take a number with no plus sign for one in the business's own country."""
    return _COUNTRY + to if to.isdigit() and not to.startswith(_COUNTRY) else to.removeprefix("+")


def _webhook(number: str, field: str, **items: list[Body]) -> Body:
    metadata = {"display_phone_number": _DISPLAY, "phone_number_id": number}
    change = {
        "field": field,
        "value": {"messaging_product": "whatsapp", "metadata": metadata, **items},
    }
    return {
        "object": "whatsapp_business_account",
        "entry": [{"id": _BUSINESS, "changes": [change]}],
    }
