"""A sender's webhook: setting it, and checking it. A phone number and a WhatsApp sender differ."""

from typing import Any

from channels_core.channel import SET_WEBHOOK, Finding, api_call
from channels_core.errors import AccountError, ConfigError
from channels_twilio.api import Api

RETRIES = "#rc=5&rp=ct,rt,5xx"
"""Left alone, Twilio tries again only if it can't connect, and any 5xx loses the message."""


async def register(api: Api, address: str, url: str) -> None:
    """Have what is written to `address` delivered to `url`."""
    with api_call("Twilio"):
        if not (sender := await _find(api, address)):
            raise ConfigError(_missing(address, url))
        if address.startswith("whatsapp:"):
            webhook = {"callback_url": url + RETRIES, "callback_method": "POST"}
            await api.call("POST", f"{api.senders}/{sender['sid']}", json={"webhook": webhook})
        else:
            # While a TwiML app is set, the address is ignored.
            fields = {"SmsUrl": url + RETRIES, "SmsMethod": "POST", "SmsApplicationSid": ""}
            number = f"{api.account}/IncomingPhoneNumbers/{sender['sid']}.json"
            await api.call("POST", number, data=fields)


async def diagnose(api: Api, address: str, url: str) -> list[Finding]:
    """Check the account, the sender and its webhook."""
    with api_call("Twilio"):
        try:
            account = await api.call("GET", f"{api.account}.json")
        except AccountError as error:
            return [Finding(str(error), "Copy the account's SID and auth token from the console.")]
        summary = f"The {account['type'].lower()} account is {account['status']}."
        first = Finding(summary, "" if account["status"] == "active" else "Ask Twilio's support.")
        if not (sender := await _find(api, address)):
            return [first, Finding(_missing(address, url), "Check TWILIO_FROM.")]
        if address.startswith("whatsapp:"):
            webhook = sender.get("webhook") or {}
            works, found = sender["status"].startswith("ONLINE"), webhook.get("callback_url")
            posts = webhook.get("callback_method") != "GET"
        else:
            works, found = sender["capabilities"]["sms"], sender["sms_url"]
            posts = sender["sms_method"] == "POST" and not sender["sms_application_sid"]
        second = Finding(f"{address} can send.")
        if not works:
            second = Finding(f"{address} can't send messages.", "See the sender in the console.")
        return [first, second, _webhook((found or "") if posts else "", url)]


def _webhook(found: str, wanted: str) -> Finding:
    url, _, overrides = found.partition("#")
    if url != wanted:
        return Finding(
            f"Messages are posted to {url or 'no address'}, not to {wanted}.", SET_WEBHOOK
        )
    if "5xx" not in overrides and "rp=all" not in overrides:
        return Finding("A webhook that fails is not retried, and its message is lost.", SET_WEBHOOK)
    return Finding(f"Messages are posted to {url}, and retried.")


def _missing(address: str, url: str) -> str:
    return (
        f"The account has no sender {address}. For the sandbox or a short code, set the webhook "
        f"in the console, to {url}{RETRIES}"
    )


async def _find(api: Api, address: str) -> Any:
    if not address.startswith("whatsapp:"):
        numbers = f"{api.account}/IncomingPhoneNumbers.json"
        page = await api.call("GET", numbers, params={"PhoneNumber": address})
        found = page["incoming_phone_numbers"]  # The filter also matches a part of a number.
        return next((each for each in found if each["phone_number"] == address), None)
    page = await api.call("GET", api.senders, params={"Channel": "whatsapp", "PageSize": 1000})
    return next((each for each in page["senders"] if each["sender_id"] == address), None)
