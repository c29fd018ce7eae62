import json
import time
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest
from slack_sdk.signature import SignatureVerifier

from channels_core import Buttons, File, Menu, Option
from channels_core.channel import Webhook
from channels_core.errors import (
    AccountError,
    ConfigError,
    MarkupRejected,
    RetryLater,
    Undeliverable,
    Unverified,
)
from channels_core.testing import USER, Refusal
from channels_core.testing.contract import ChannelContract
from channels_slack import Slack, rules
from channels_slack.account import creation_link

URL = "https://bot.example.com/webhooks/slack"
PINGS = "<!channel> <!here|here> @everyone <@U123> <!subteam^S1>"


class TestSlack(ChannelContract):
    def make_channel(self):
        return Slack()


@pytest.fixture
async def line(connect):
    return await connect(Slack())


def kinds(sent):
    return [block["type"] for block in sent.payload["blocks"]]


def changed(body, **event):
    return {**body, "event": {**body["event"], **event}}


async def test_the_sdks_signature_holds_for_five_minutes():
    body = json.dumps({"type": "url_verification", "challenge": "abc"}).encode()
    channel = Slack(token="xoxb-1-2-x", signing_secret="secret", api_url="http://127.0.0.1:9")

    def signed(age):
        at = str(int(time.time()) - age)
        signature = SignatureVerifier("secret").generate_signature(timestamp=at, body=body)
        return Webhook({"x-slack-request-timestamp": at, "x-slack-signature": signature}, body)

    async with channel.connect():
        assert (await channel.receive(signed(200))).body == "abc"
        for age in (400, -400):
            with pytest.raises(Unverified):
                await channel.receive(signed(age))


async def test_text_reads_as_its_author_saw_it(line):
    text = (
        f"<@{line.sim.bot}> ask <@U2> in <#C1|help> <!here>: <https://a.example/?a=1&amp;b|this>, "
        "<http://b.example|b.example>, <mailto:a@b.example|a@b.example> &amp;lt; :+1: :party:"
    )
    emoji = [{"type": "emoji", "name": "+1", "unicode": "1f44d"}]
    blocks = [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": emoji}]}]
    message = await line.hear(changed(line.sim.message(), text=text, blocks=blocks))
    assert message.text == (
        "ask @U2 in #help @here: this (https://a.example/?a=1&b), "
        "b.example, a@b.example &lt; 👍 :party:"
    )


async def test_a_bare_mention_does_not_read_as_an_id(line):
    message = await line.hear(changed(line.sim.message(group="C1"), text=f"<@{line.sim.bot}> "))
    assert message.text == "@bot"


async def test_bots_notices_and_talk_among_others_are_not_read(line):
    body = line.sim.message("hi")
    for other in (
        changed(body, bot_id="B1"),
        changed(body, user=line.sim.bot),
        changed(body, subtype="channel_join"),
        changed(body, type="reaction_added"),
        line.sim.message("hi", group="C1", mention=False),
        changed(line.sim.message(group="C1"), text=f"<@{line.sim.bot}2> has a longer id"),
        changed(line.sim.message(group="C1", topic="1.1"), text="<@U2> look"),
    ):
        assert await line.receive(other) == []


async def test_an_edit_is_read_and_a_link_preview_is_not(line):
    body = line.sim.message("at 3")
    before = body["event"]
    edit = changed(body, subtype="message_changed", previous_message=before, message=before)
    assert await line.receive(edit) == []
    after = {**before, "text": "at 4", "edited": {"user": USER, "ts": "2.2"}}
    first, second = await line.hear(body), await line.hear(changed(edit, message=after))
    assert (second.text, second.edited, second.id) == ("at 4", True, first.id)
    assert second.key != first.key


async def test_an_edited_mention_is_one_edit_whichever_of_its_events_comes_first(line):
    body = line.sim.message("at 3", group="C1")
    before = body["event"]
    after = {**before, "text": f"<@{line.sim.bot}> at 4", "edited": {"user": USER, "ts": "2.2"}}
    edit = changed(body, subtype="message_changed", previous_message=before, message=after)
    mention = await line.hear(changed(body, **after | {"type": "app_mention"}))
    assert mention == await line.hear(edit)
    assert mention.edited


async def test_a_deleted_message_that_has_replies_counts_as_deleted(line):
    body = line.sim.message("oops", group="C1")
    before = {**body["event"], "thread_ts": body["event"]["ts"]}
    stone = {**before, "subtype": "tombstone", "user": "USLACKBOT", "text": "Deleted."}
    left = changed(body, subtype="message_changed", previous_message=before, message=stone)
    assert await line.receive(left) == await line.receive(line.sim.deletion(body)) != []


async def test_a_pasted_table_is_read_and_so_is_an_edit_of_it(line):
    def pasted(amount):
        name = [{"type": "text", "text": "Tea &amp; "}, {"type": "emoji", "unicode": "1f370"}]
        rich = {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": name}]}
        rows = [[{"type": "raw_text", "text": "Item"}, None], [rich, {"value": amount}]]
        return changed(body, attachments=[{"blocks": [{"type": "table", "rows": rows}]}])

    body = line.sim.message("Add up")
    assert (await line.hear(pasted(0))).text == "Add up\n\nItem | \nTea &amp; 🍰 | 0"
    before, after = pasted(0)["event"], pasted(12)["event"]
    edit = changed(body, subtype="message_changed", previous_message=before, message=after)
    assert (await line.hear(edit)).text.endswith("| 12")


async def test_a_name_is_asked_for_once_and_its_failure_loses_no_message(line):
    line.sim.fail(500, on="users.info")
    heard = [await line.hear(line.sim.message("oi", language="pt-BR")) for _ in range(3)]
    assert [each.sender.name for each in heard] == [None, "Ana", "Ana"]
    assert heard[-1].sender.language == "pt-BR"
    assert len(line.sim.requests) == 2


async def test_nothing_that_is_sent_pings_anyone(line):
    assert rules.pings({"text": PINGS})
    sent = await line.say(
        f"{PINGS}\n\n`{PINGS}` [all](!channel)\n\n| a |\n|---|\n| <!channel> |",
        File(b"x", "a.txt", caption=PINGS),
        Buttons(PINGS, [Option("<!here>"), Option("@here")]),
    )
    line.sim.fail("markup")
    with pytest.raises(MarkupRejected) as refused:
        await line.say(PINGS)
    await line.channel.send(line.channel.chat(USER), *refused.value.plain)
    assert sent[0].text.startswith(PINGS)
    assert line.sim.sent[-1].text == PINGS
    assert line.sim.pinged == []


async def test_styles_and_links_are_rich_text_and_stars_stay_stars(line):
    (sent,) = await line.say("**Hi** 2*3*4, https://a.example/x_(y).\n\n> q\n\n```\na < b\n```")
    link = "https://a.example/x_(y)"
    assert sent.html == (
        f'<div><b>Hi</b> 2*3*4, <a href="{link}" rel="noreferrer" target="_blank">{link}</a>.</div>'
        "<blockquote>q</blockquote><pre>a &lt; b</pre>"
    )


async def test_each_table_is_a_block_that_ends_its_message(line):
    table = "| a | b |\n|---|--:|\n| 1 | |\n"
    sent = await line.say(f"One\n\n{table}\nTwo\n\n{table}\nEnd")
    assert [*map(kinds, sent)] == [["rich_text", "table"], ["rich_text", "table"], ["rich_text"]]
    assert sent[0].text == "One\n\na | b\n1 | "


async def test_a_table_past_the_limits_loses_no_cell(line):
    long = await line.say("| n |\n|---|\n" + "".join(f"| r{n} |\n" for n in range(250)))
    assert [*map(kinds, long)] == [["table"]] * 3
    rows = [row for each in long for row in each.text.split() if row != "n"]
    assert rows == [f"r{n}" for n in range(250)]
    (wide,) = await line.say(f"{'| h ' * 21}|\n{'|---' * 21}|\n{'| v ' * 21}|")
    assert kinds(wide) == ["rich_text"]
    assert wide.text.count("h: v") == 21


async def test_a_choice_outlives_the_refusal_of_its_layout(line):
    line.sim.fail("markup")
    with pytest.raises(MarkupRejected) as refused:
        await line.say(Menu("Which?", [Option("Tea", description="Hot"), Option("Juice")]))
    for part in refused.value.plain:
        await line.channel.send(line.channel.chat(USER), part)
    question, menu = line.sim.sent
    assert question.text == "Which?"
    assert menu.options == (Option("Tea", description="Hot"), Option("Juice"))


async def test_a_429_says_how_long_to_wait(line):
    line.sim.fail(429, after=7)
    with pytest.raises(RetryLater) as error:
        await line.say("hi")
    assert error.value.after == 7


async def test_a_file_is_fetched_only_from_slack_and_never_as_a_sign_in_page(line):
    message = await line.hear(line.sim.message(file=File(b"%PDF", "a.pdf")))
    (file,) = message.attachments
    by_id = replace(file, ref=file.ref.rpartition("/")[2])
    assert await line.channel.download(message.chat, by_id, 100) == b"%PDF"
    with pytest.raises(Undeliverable, match="not the platform's"):
        await line.channel.download(message.chat, replace(file, ref="http://127.0.0.1:9/a"), 100)
    line.sim.hold({by_id.ref: File(b"<!DOCTYPE html>", "sign-in.html")})
    with pytest.raises(Undeliverable, match="sign-in page"):
        await line.channel.download(message.chat, file, 100)
    line.sim.manifest["oauth_config"]["scopes"]["bot"].remove("files:read")
    with pytest.raises(Undeliverable, match="not the platform's"):
        await line.channel.download(message.chat, file, 100)


async def test_the_doctor_names_a_missing_scope(line):
    assert [each.fix for each in await line.channel.diagnose()] == [""]
    line.sim.manifest["oauth_config"]["scopes"]["bot"].remove("chat:write")
    assert (await line.channel.diagnose())[-1].summary == "It lacks the scopes chat:write."
    with pytest.raises(AccountError, match="missing_scope"):
        await line.say("hi")


async def test_setting_the_webhook_keeps_the_rest_of_the_app(line, monkeypatch):
    line.sim.manifest["display_information"]["name"] = "Ours"
    monkeypatch.delenv("SLACK_CONFIG_TOKEN", raising=False)
    assert "Enter that address" in await line.channel.register_webhook(URL)
    monkeypatch.setenv("SLACK_CONFIG_TOKEN", "expired")
    with pytest.raises(ConfigError, match="12 hours"):
        await line.channel.register_webhook(URL)
    monkeypatch.setenv("SLACK_CONFIG_TOKEN", line.sim.config_token)
    with pytest.raises(Undeliverable, match="request_url: Must be HTTPS"):
        await line.channel.register_webhook(URL.replace("https", "http"))
    await line.channel.register_webhook(URL)
    settings = line.sim.manifest["settings"]
    assert settings["event_subscriptions"]["request_url"] == URL
    assert settings["interactivity"]["request_url"] == URL
    assert line.sim.manifest["display_information"]["name"] == "Ours"


def test_the_link_holds_a_manifest_with_a_scope_for_each_event():
    (text,) = parse_qs(urlsplit(creation_link(URL, "Oak & Co")).query)["manifest_json"]
    assert rules.check_manifest(text)["display_information"]["name"] == "Oak & Co"
    with pytest.raises(Refusal):
        rules.check_manifest(text.replace("im:history", "im:read"))


def test_only_named_workspaces_of_one_app_share_a_webhook():
    ours = Slack(signing_secret="one", team_id="T1")
    others = (
        replace(ours, team_id="T2"),
        Slack(signing_secret="one"),
        replace(ours, signing_secret="two"),
    )
    assert [*map(ours.shares_webhook, others)] == [True, False, False]


def test_an_address_is_a_member_or_a_channel_and_outlasts_a_new_token():
    old, new = Slack(token="xoxb-11-22-old"), Slack(token="xoxb-11-33-new")
    assert old.chat("U123") == new.chat("U123")
    assert [old.chat(id).group for id in ("U123", "W123", "C123")] == [False, False, True]
    for wrong in ("D123", "#general", "@ana"):
        with pytest.raises(ValueError, match="member's id"):
            old.chat(wrong)


def test_a_name_that_slack_would_refuse_makes_no_link():
    for name in ("", "x" * 36):
        with pytest.raises(ValueError, match="35 characters"):
            creation_link(URL, name)
