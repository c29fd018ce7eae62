"""What the simulators of Meta's products share. It shares no logic with the channels."""

import hmac
from collections.abc import Callable
from typing import Any

from starlette.requests import Request

from channels_core.testing.simulator import Body, Refusal, Simulator

TOKEN = "simulated-access-token"
SECRET = "simulated-app-secret"


def refusal(code: int, details: str, status: int = 400, subcode: int | None = None) -> Refusal:
    """An error in the Graph API's shape."""
    error = {"message": f"(#{code}) {details}", "type": "OAuthException", "code": code}
    more = {"error_data": {"details": details}, "error_subcode": subcode, "fbtrace_id": "simulated"}
    return Refusal(status, {"error": error | more})


class GraphSimulator(Simulator):
    """One Meta app: its credentials, its signature and its webhook."""

    faults = (*Simulator.faults, "window")
    app = "100000000000003"
    verify_token = "simulated-verify-token"
    secrets = (TOKEN, SECRET, verify_token)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._subscriptions: list[Body] = []

    def sign(self, body: bytes) -> dict[str, str]:
        """The headers with the signature of `body` under the made-up app secret."""
        digest = hmac.digest(SECRET.encode(), body, "sha256").hex()
        return {"content-type": "application/json", "x-hub-signature-256": f"sha256={digest}"}

    def _settings(self, url: str) -> dict[str, Any]:
        secrets = {"access_token": TOKEN, "app_secret": SECRET, "verify_token": self.verify_token}
        return {**secrets, "api_url": url}

    def _authorize(self, request: Request) -> None:
        as_app = request.scope["path"].endswith("/subscriptions")
        token = f"{self.app}|{SECRET}" if as_app else TOKEN
        if (given := request.headers.get("authorization", "")) != f"Bearer {token}":
            raise refusal(190, f"Malformed access token {given.removeprefix('Bearer ')}", 401)

    def _point_webhook(self, params: Body, field: Callable[[str], str]) -> None:
        """`field` refuses a name that the product lacks."""
        if not params["callback_url"].startswith("https://"):
            raise refusal(100, "Invalid callback URL")
        fields = [{"name": field(each)} for each in params["fields"].split(",")]
        hook = {key: params[key] for key in ("object", "callback_url")}
        self._subscriptions = [{**hook, "fields": fields, "active": True}]
