"""Creating the app, pointing it at the bot, and checking it."""

import json
import os
from typing import Any
from urllib.parse import quote

from channels_core.channel import Finding
from channels_core.errors import AccountError, ConfigError
from channels_slack.api import Api

_PLACES = ("im", "mpim", "channels", "groups")
EVENTS = ("app_mention", *(f"message.{each}" for each in _PLACES))
SCOPES = (
    *("app_mentions:read", "chat:write", "files:read", "files:write", "im:write", "users:read"),
    *(f"{each}:history" for each in _PLACES),
)


def manifest(url: str, name: str = "Assistant") -> dict[str, Any]:
    """The manifest of an app that delivers to `url`, the route's whole public address."""
    if not (url.startswith("https://") and "/webhooks/" in url):
        raise ValueError("Give the route's address, as in https://bot.example.com/webhooks/slack.")
    if not 0 < len(name) <= 35:
        raise ValueError("An app's name has 1 to 35 characters.")
    return {
        "display_information": {"name": name},
        "features": {
            "bot_user": {"display_name": name, "always_online": True},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "event_subscriptions": {"request_url": url, "bot_events": list(EVENTS)},
            "interactivity": {"is_enabled": True, "request_url": url},
            "socket_mode_enabled": False,
        },
    }


def creation_link(url: str, name: str) -> str:
    """Opens Slack's page for a new app, with the manifest filled in."""
    text = json.dumps(manifest(url, name), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(text, safe='')}"


async def register(api: Api, url: str) -> str | None:
    """Change where the app delivers. An update replaces the whole manifest, so read it first."""
    if not (token := os.environ.get("SLACK_CONFIG_TOKEN", "").strip()):
        return (
            "Enter that address at https://api.slack.com/apps, under Event Subscriptions and under "
            "Interactivity. Or try again with an app configuration token in SLACK_CONFIG_TOKEN."
        )
    bot = await api.call("bots.info", bot=(await api.call("auth.test"))["bot_id"])
    app = {"token": token, "app_id": bot["bot"]["app_id"]}
    try:
        current = (await api.call("apps.manifest.export", **app))["manifest"]
    except AccountError:
        raise ConfigError("Slack refuses SLACK_CONFIG_TOKEN. One lasts for 12 hours.") from None
    settings = current.setdefault("settings", {})
    events = settings.setdefault("event_subscriptions", {})
    events |= {"request_url": url, "bot_events": sorted({*EVENTS, *events.get("bot_events", ())})}
    settings.setdefault("interactivity", {}).update(is_enabled=True, request_url=url)
    settings["socket_mode_enabled"] = False
    await api.call("apps.manifest.update", manifest=json.dumps(current), **app)
    return None


async def diagnose(api: Api, team: str | None) -> list[Finding]:
    """What Slack says of the token, with a fix for each fault."""
    try:
        me = await api.call("auth.test")
    except AccountError:
        return [Finding("Slack refuses the token.", "Set SLACK_BOT_TOKEN from Install App.")]
    findings = [Finding(f"The token is @{me['user']}'s, in {me['team']}.")]
    granted = me.headers.get("x-oauth-scopes", "").replace(" ", "").split(",")
    if missing := [each for each in SCOPES if each not in granted]:
        fix = "Add them under OAuth & Permissions, and reinstall the app."
        findings.append(Finding(f"It lacks the scopes {', '.join(missing)}.", fix))
    if team not in (None, me["team_id"]):
        findings.append(Finding(f"It is not for {team}.", f"Give team_id={me['team_id']!r}."))
    return findings
