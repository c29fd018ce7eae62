"""Setting a Meta app up, and checking that it is."""

from typing import Any

from channels_core.channel import SET_WEBHOOK, Finding, api_call
from channels_core.channel.graph import expiry, failed_check
from channels_core.errors import ConfigError, DeliveryError, RetryLater
from channels_whatsapp.api import Api

_NUMBER_FIELDS = "display_phone_number,webhook_configuration"
_NEW_TOKEN = "Set WHATSAPP_ACCESS_TOKEN to a system user's token that never expires."
_NO_BUSINESS = "The token names no business account, so messages may never arrive."
_ASSIGN = (
    "Give the token's system user access to the WhatsApp account, and make a new token with the "
    "permission whatsapp_business_management."
)


async def register(api: Api, number: str, url: str) -> None:
    """Point the app at `url`, and subscribe it to the business accounts. Messages need both."""
    token = await api.describe_token()
    await api.point_webhook(token["app_id"], url)
    if not (businesses := await _businesses(api, token, number)):
        raise ConfigError(f"{_NO_BUSINESS} {_ASSIGN}")
    for business in businesses:
        await api.call("POST", business, "/subscribed_apps")


async def diagnose(api: Api, number: str) -> list[Finding]:
    """What Meta says of the token, the number and the webhook, with a fix for each fault."""
    findings = []
    fix = _NEW_TOKEN
    try:
        token = await api.describe_token()
        app = token["app_id"]
        findings.append(expiry(token, _NEW_TOKEN))

        fix = "Set WHATSAPP_PHONE_NUMBER_ID to the number's id, which is not the number itself."
        phone = await api.call("GET", number, params={"fields": _NUMBER_FIELDS})
        findings.append(Finding(f"The default number is {phone['display_phone_number']}."))

        fix = "Set WHATSAPP_APP_SECRET from the app's basic settings."
        diverted = phone.get("webhook_configuration", {}).get("phone_number")
        findings.append(await api.check_webhook(app, diverted))

        fix = "Give the token the permission whatsapp_business_management."
        if not (businesses := await _businesses(api, token, number)):
            findings.append(Finding(_NO_BUSINESS, _ASSIGN))
        for business in businesses:
            apps = (await api.call("GET", business, "/subscribed_apps"))["data"]
            if any(each["whatsapp_business_api_data"]["id"] == app for each in apps):
                findings.append(Finding(f"The app is subscribed to account {business}."))
            else:
                findings.append(Finding(f"The app isn't subscribed to {business}.", SET_WEBHOOK))
    except DeliveryError as error:
        findings.append(failed_check(error, fix))
    return findings


async def owner(api: Api, number: str) -> str:
    """The business account that has `number`. One token may name those of many businesses."""
    found = await _owners(api, number) or await _businesses(api, await api.describe_token(), number)
    for business in found:
        if not found[1:] or {"id": number} in await _all(api, business, "/phone_numbers", "id"):
            return business
    raise ConfigError(f"The number's business account can't be found. {_ASSIGN}")


async def owned(api: Api, number: str, edge: str, fields: str) -> list[Any]:
    """Everything on an edge of that business account, such as "/flows"."""
    return await _all(api, await owner(api, number), edge, fields)


async def _all(api: Api, node: str, edge: str, fields: str) -> list[Any]:
    found, params = [], {"fields": fields, "limit": "100"}
    while True:
        page = await api.call("GET", node, edge, params=params)
        with api_call("WhatsApp"):
            found += page["data"]
            if "next" not in page.get("paging", ()):
                return found
            params["after"] = page["paging"]["cursors"]["after"]


async def _businesses(api: Api, token: Any, number: str) -> list[str]:
    """The business accounts that the token names, or else the one that owns the number."""
    scopes = (s for s in token.get("granular_scopes", ()) if s["scope"].startswith("whatsapp_"))
    if named := {target for scope in scopes for target in scope.get("target_ids", ())}:
        return sorted(named)
    return await _owners(api, number)


async def _owners(api: Api, number: str) -> list[str]:
    try:
        phone = await api.call("GET", number, params={"fields": "health_status"})
    except DeliveryError as error:
        if type(error) is RetryLater:
            raise
        return []
    entities = phone.get("health_status", {}).get("entities", ())
    return [each["id"] for each in entities if each["entity_type"] == "WABA"]
