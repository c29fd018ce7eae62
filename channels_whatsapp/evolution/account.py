"""Setting an instance up, and checking that it is."""

from channels_core.channel import SET_WEBHOOK, Finding
from channels_core.errors import AccountError, DeliveryError
from channels_whatsapp.evolution.api import Api
from channels_whatsapp.evolution.inbound import EVENTS

SECRET_HEADER = "x-webhook-secret"


async def register(api: Api, instance: str, url: str, secret: str) -> None:
    """Set the instance's own webhook, which unlike the server's can carry the secret."""
    webhook = {"enabled": True, "url": url, "headers": {SECRET_HEADER: secret}, "events": EVENTS}
    # With base64 on, a large file would take the webhook past its size limit.
    await api.post(
        "webhook/set", instance, {"webhook": webhook | {"byEvents": False, "base64": False}}
    )


async def diagnose(api: Api, instance: str, secret: str) -> list[Finding]:
    """What the server says of the instance and its webhook, with a fix for each fault."""
    try:
        state = (await api.get("instance/connectionState", instance))["instance"].get("state")
        hook = await api.get("webhook/find", instance) or {}
    except AccountError as error:
        return [Finding(str(error), "Check EVOLUTION_API_KEY and EVOLUTION_INSTANCE.")]
    except DeliveryError as error:
        return [Finding(str(error), "Check the network and EVOLUTION_API_URL.")]
    pair = "" if state == "open" else "Scan the instance's QR code with the phone."
    findings = [Finding(f"The instance's link to WhatsApp is {state or 'closed'}.", pair)]
    headers = {name.lower(): value for name, value in (hook.get("headers") or {}).items()}
    if not hook.get("enabled"):
        findings.append(Finding("No webhook is set.", SET_WEBHOOK))
    elif headers.get(SECRET_HEADER) != secret:
        findings.append(Finding("The webhook doesn't send EVOLUTION_WEBHOOK_SECRET.", SET_WEBHOOK))
    elif (
        set(EVENTS) - set(hook["events"])
        or hook.get("webhookByEvents")
        or hook.get("webhookBase64")
    ):
        findings.append(
            Finding("The webhook's events or options aren't the right ones.", SET_WEBHOOK)
        )
    else:
        findings.append(Finding(f"Updates go to {hook['url']}."))
    return findings
