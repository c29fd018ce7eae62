"""Components written in the ways that pydantic allows."""

from datetime import date

import pytest
from pydantic import BaseModel, Field, computed_field, field_serializer, field_validator

from channels_core import Card, Component
from channels_core.catalog import Catalog, Presentation
from channels_core.errors import ConfigError
from channels_core.store import codec
from tests.helpers import make_bot, texts


class Line(BaseModel):
    unit_price: int = Field(serialization_alias="unitPrice")


class Aliased(Component):
    line: Line


class Cents(Component):
    amount: int

    @field_validator("amount")
    @classmethod
    def in_cents(cls, amount):
        return amount * 100


class Tagged(Component):
    tags: list[str]

    @field_validator("tags", mode="before")
    @classmethod
    def split(cls, tags):
        return tags.split(",")


class Dated(Component):
    day: date

    @field_serializer("day")
    def local(self, day):
        return f"{day:%d/%m/%Y}"


class Costed(Component):
    price: int
    cost: int = Field(default=0, exclude=True)


class Totalled(Component):
    price: int

    @computed_field(alias="withTax")
    @property
    def with_tax(self) -> int:
        return self.price + 1


ONE_WAY = [
    (Aliased(line=Line(unit_price=3)), {"line": {"unitPrice": 3}}),
    (Cents(amount=2), {"amount": 200}),
    (Tagged(tags="a,b"), {"tags": ["a", "b"]}),
    (Dated(day=date(2027, 1, 2)), {"day": "02/01/2027"}),
    (Costed(price=5, cost=3), {"price": 5}),
]


def stored(shown):
    return codec.load(codec.dump(shown), Presentation)


@pytest.mark.parametrize(("component", "props"), ONE_WAY)
def test_props_that_dont_lead_back_are_sent_and_never_make_another_component(component, props):
    catalog = Catalog([type(component)])
    shown, card = catalog.present(component), catalog.present(Card(children=[component]))
    assert shown.props == props
    assert shown.fallback_text == card.fallback_text == component.fallback_text()
    assert catalog.restore(shown) == component
    assert catalog.restore(card) == Card(children=[component])
    assert catalog.restore(stored(shown)) is catalog.restore(stored(card)) is None


async def test_a_renderer_gets_the_component_as_the_tool_made_it(run):
    bot = make_bot(lambda turn: turn.call_tool("price"))
    bot.renderer(Cents, channel="telegram")(lambda shown: f"{shown.amount} cents")

    @bot.tool(present=lambda _: Cents(amount=2))
    async def price() -> None: ...

    assert texts(await (await run(bot))["telegram"].say("Price?")) == ["200 cents"]


def test_a_computed_field_is_a_prop():
    catalog = Catalog([Totalled])
    shown = catalog.present(Totalled(price=5))
    assert shown.props == {"price": 5, "withTax": 6}
    assert catalog.restore(stored(shown)) == Totalled(price=5)


def test_a_prop_that_would_hide_a_method_is_refused_with_the_way_out():
    with pytest.raises(ConfigError, match='alias="document"'):

        class Customer(Component):
            document: str
