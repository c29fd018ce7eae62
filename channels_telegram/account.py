"""Setting a bot up, and checking that it is."""

import re

from channels_core.channel import SET_WEBHOOK, Finding
from channels_core.errors import AccountError, ConfigError, DeliveryError
from channels_telegram.api import Api
from channels_telegram.inbound import UPDATE_KINDS


async def register(api: Api, url: str, secret: str) -> None:
    """Set the webhook, or remove it if `url` is empty."""
    if not url:
        await api.call("deleteWebhook", {})
    elif re.fullmatch(r"[A-Za-z0-9_-]{1,256}", secret):
        params = {"secret_token": secret, "allowed_updates": UPDATE_KINDS, "max_connections": 100}
        await api.call("setWebhook", {"url": url, **params})
    else:
        raise ConfigError(
            "A webhook needs polling off, and a TELEGRAM_WEBHOOK_SECRET of 1 to 256 characters "
            "from A-Z, a-z, 0-9, _ and -."
        )


async def diagnose(api: Api, *, polling: bool, groups: bool) -> list[Finding]:
    """What Telegram says of the token and the webhook, with a fix for each fault."""
    try:
        me = await api.call("getMe", {})
        hook = await api.call("getWebhookInfo", {})
    except AccountError:
        return [Finding("Telegram refuses the token.", "Set TELEGRAM_BOT_TOKEN from @BotFather.")]
    except DeliveryError as error:
        return [Finding(str(error), "Check the network and TELEGRAM_API_URL.")]
    findings = [Finding(f"The token is @{me['username']}'s.")]
    if polling:
        fix = "Use another bot for polling, or remove the webhook." if hook["url"] else ""
        findings.append(Finding(f"Polling is on; the webhook is {hook['url'] or 'off'}.", fix))
    elif not hook["url"]:
        findings.append(Finding("No webhook is set.", SET_WEBHOOK))
    else:
        findings.append(Finding(f"Updates go to {hook['url']}."))
        # The last error stays on record after it has passed; a backlog shows that it hasn't.
        if hook.get("last_error_message") and hook["pending_update_count"]:
            summary = f"{hook['pending_update_count']} updates wait: {hook['last_error_message']}."
            fix = f"Check that the app is up at that URL. If it answers 403: {SET_WEBHOOK}"
            findings.append(Finding(summary, fix))
        if missing := set(UPDATE_KINDS) - set(hook.get("allowed_updates") or UPDATE_KINDS):
            findings.append(
                Finding(f"The webhook lacks {', '.join(sorted(missing))}.", SET_WEBHOOK)
            )
    if groups and not me.get("can_read_all_group_messages"):
        summary = "Privacy mode is on, so mentions in groups may not arrive."
        findings.append(Finding(summary, "Send /setprivacy to @BotFather, then add the bot again."))
    return findings
