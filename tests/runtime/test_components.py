import pytest

from channels_core import Actor, Capabilities, Component, Context, DataTable
from channels_core.errors import AgentError, InvalidCapabilities, UnknownComponent
from channels_core.testing import USER, ScriptedModel, use_tool
from renderers import Images
from tests.helpers import ANA, PNG, make_bot, texts

ROWS = [{"order": "A-1001", "status": "Shipped"}]


class OrderSummary(Component, version=2):
    id: str

    def fallback_text(self):
        return f"*Order {self.id}*"


def shop(*steps, present=lambda order: OrderSummary(**order), output=None, **options):
    model = ScriptedModel(*steps)
    bot = make_bot(model, components=[OrderSummary], **options)
    bot.tool(name="order", present=present)(lambda: output or {"id": "A-1"})
    return bot, model


async def test_a_channel_gets_the_text_and_the_component_is_stored(run, database):
    bot, model = shop(use_tool("order"), "There.", "Welcome.")
    phone = (await run(bot))["whatsapp"]
    assert texts(await phone.say("go")) == ["*Order A-1*\n\nThere."]
    (stored,) = [
        e.component for e in await bot.conversations.history(f"whatsapp:{USER}") if e.component
    ]
    assert (stored.version, stored.props, stored.fallback_text) == (2, {"id": "A-1"}, "*Order A-1*")
    assert model.read[1].startswith('{"id":"A-1"}\n\n[The person gets OrderSummary as text.')
    await phone.say("thanks")
    assert [part.content for part in model.requests[-1][-2].parts] == ["*Order A-1*", "There."]


async def test_a_renderer_overrides_one_channel(run):
    bot, _ = shop(*[use_tool("order"), ""] * 2)
    bot.renderer(OrderSummary, channel="whatsapp")(lambda order: f"📦 *{order.id}*")
    sim = await run(bot)
    assert texts(await sim["whatsapp"].say("go") + await sim["telegram"].say("go")) == [
        "📦 *A-1*",
        "Order A-1",
    ]


async def test_a_failed_present_keeps_the_output(run):
    bot, model = shop(use_tool("order"), "It is A-1.", present=lambda order: OrderSummary(id=None))
    assert texts(await (await run(bot))["telegram"].say("go")) == ["It is A-1."]
    assert model.read[1] == '{"id":"A-1"}'


async def test_emit_ui_raises_for_what_the_actors_catalog_lacks(run):
    bot, model = shop(use_tool("show"), "No.", catalog_for=lambda actor: [DataTable])

    @bot.tool
    async def show(ctx: Context) -> str:
        with pytest.raises(UnknownComponent):
            await ctx.emit_ui(OrderSummary(id="A-1"))
        return "refused"

    await (await run(bot))["telegram"].say("go")
    assert model.read[1] == "refused"


@pytest.mark.parametrize(
    ("capabilities", "drawn"),
    [
        (None, True),
        (Capabilities.of(OrderSummary), True),
        ({"components": []}, False),
        ({"components": [{"name": "OrderSummary", "version": 1}]}, False),
    ],
)
async def test_an_in_process_call_negotiates(run, capabilities, drawn):
    bot, _ = shop(use_tool("order"), "There.")
    await run(bot)
    answer = await bot.ask("go", actor=ANA, capabilities=capabilities)
    assert answer.text == ("There." if drawn else "*Order A-1*\n\nThere.")
    assert [each.props for each in answer.components] == [{"id": "A-1"}] * drawn


async def test_an_in_process_call_raises_clear_errors_and_keeps_threads_apart(run):
    bot, model = shop("One.", "Two.", OSError("internal"))
    await run(bot)
    with pytest.raises(InvalidCapabilities):
        await bot.ask("go", actor=ANA, capabilities={"components": ["DataTable"]})
    await bot.ask("mine", actor=ANA, thread="t")
    await bot.ask("theirs", actor=Actor("bo"), thread="t")
    with pytest.raises(AgentError):
        await bot.ask("mine again", actor=ANA, thread="t")
    assert [len(messages) for messages in model.requests] == [1, 1, 3]


@pytest.mark.parametrize("name", ["telegram", "whatsapp"])
async def test_with_images_a_table_is_a_picture_and_the_model_is_told(run, name):
    bot, model = shop(
        use_tool("order"), "There.", present=DataTable.from_rows, output=ROWS, images=Images()
    )
    (sent,) = await (await run(bot))[name].say("go")
    assert (sent.file.data[:4], sent.text) == (b"\x89PNG", "There.")
    assert "DataTable as a picture" in model.read[1]


@pytest.mark.parametrize("images", [None, Images(chromium="/bin/false")])
async def test_without_a_working_browser_the_table_is_text(run, images):
    bot, model = shop(
        use_tool("order"), "", present=DataTable.from_rows, output=ROWS, images=images
    )
    (sent,) = await (await run(bot))["telegram"].say("go")
    assert (sent.file, "A-1001" in sent.text) == (None, True)
    assert "DataTable as text" in model.read[1]


async def test_a_data_widget_needs_no_code(run):
    table = {"columns": [{"key": "order", "label": "Order"}], "rows": ROWS, "totalRows": 40}
    bot, _ = shop(
        use_tool("order"), "", present=None, output={"widget": "data-table", "table": table}
    )
    (sent,) = await (await run(bot))["telegram"].say("go")
    assert ("A-1001" in sent.text, "Showing 1 of 40 rows." in sent.text) == (True, True)


@pytest.mark.parametrize("channel_ui", [False, True])
async def test_ui_tools_reach_a_channel_only_when_asked_to(run, channel_ui):
    show = use_tool("ui__show", component="Heading", props={"text": "Hello"})
    bot, model = shop(show, "Done.", ui_tools=["show"], channel_ui=channel_ui)
    (sent,) = await (await run(bot))["telegram"].say("go")
    assert ("ui__show" in model.offered[0], "Hello" in sent.text) == (channel_ui, channel_ui)
    assert model.read[1].startswith("Shown." if channel_ui else "Unknown tool")


async def test_an_empty_table_speaks_the_bots_language(run):
    bot = make_bot(ScriptedModel(use_tool("none"), ""), language="pt")
    bot.tool(name="none", present=DataTable.from_rows)(lambda: [])
    assert texts(await (await run(bot))["telegram"].say("oi")) == ["Nenhuma linha."]


async def test_a_file_reaches_an_in_process_caller(run, database):
    await run(bot := make_bot(lambda turn: turn.send_file(PNG)))
    assert (await bot.ask("go", actor=ANA)).files == [PNG]


async def test_a_table_of_400_rows_is_one_document_that_the_platform_takes(run, channel):
    rows = [{"order": f"A-{number}", "status": "Shipped"} for number in range(400)]
    bot, _ = shop(use_tool("order"), "", present=DataTable.from_rows, output=rows, images=Images())
    (sent,) = await (await run(bot))[channel].say("go")
    assert (sent.file.data[:5], await bot.dead_letters.list()) == (b"%PDF-", [])
