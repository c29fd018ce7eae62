import dataclasses
from datetime import date

import pytest
from pydantic import ConfigDict, TypeAdapter, computed_field

from channels_core.catalog import (
    BUILTINS,
    Capabilities,
    Card,
    Catalog,
    Component,
    DataTable,
    Presentation,
    Text,
)
from channels_core.errors import ConfigError, InvalidCapabilities, InvalidProps, UnknownComponent


class Order(Component, version=2):
    id: str
    total: float = 0

    def fallback_text(self):
        return f"*Order {self.id}*"


def names(catalog):
    return [each.component_name for each in catalog]


def test_a_presentation_holds_name_version_props_and_text():
    shown = Catalog([Order]).present(Order(id="A-1"))
    assert shown == Presentation("Order", 2, {"id": "A-1", "total": 0}, "*Order A-1*")


def test_negotiation_omitted_is_all_empty_is_none_and_a_list_intersects():
    catalog = Catalog([Order])
    assert len(names(catalog.negotiate(None))) == 17
    assert names(catalog.negotiate(Capabilities.parse({"components": []}))) == []
    declared = [("Order", 1), ("Chart", 1), ("Stranger", 1)]
    raw = {"components": [{"name": name, "version": version} for name, version in declared]}
    assert names(catalog.negotiate(Capabilities.parse(raw))) == ["Chart"]


@pytest.mark.parametrize(
    "raw",
    [
        None,
        [],
        {},
        {"components": None},
        {"components": [], "more": 1},
        {"components": ["Chart"]},
        {"components": [{"name": "Chart"}]},
        {"components": [{"name": "Chart", "version": 1, "more": 1}]},
        *({"components": [{"name": "Chart", "version": each}]} for each in (0, True, "1", 1.5)),
        *({"components": [{"name": each, "version": 1}]} for each in ("", "a b", "1a", "A\n", 7)),
        {"components": [{"name": "Chart", "version": 1}] * 2},
    ],
)
def test_malformed_capabilities_are_refused(raw):
    with pytest.raises(InvalidCapabilities, match="Invalid UI capabilities"):
        Capabilities.parse(raw)


def test_capabilities_survive_storage():
    adapter = TypeAdapter(Capabilities | None)
    for each in (None, Capabilities(), Capabilities.of(Order, Text)):
        assert adapter.validate_json(adapter.dump_json(each)) == each


def test_a_tree_is_drawn_whole_or_not_at_all():
    shown = Catalog([Order]).present(Card(title="Yours", children=[Order(id="A-1")]))
    assert shown.component_versions == {"Card": 1, "Order": 2}
    assert shown.fallback_text == "*Yours*\n\n*Order A-1*"
    assert Capabilities.of(Card, Order).draws(shown)
    assert not Capabilities.of(Card).draws(shown)


def test_what_the_catalog_lacks_is_refused():
    class Older(Component, name="Order"):
        id: str

    for stranger in (Order(id="A-1"), Card(children=[Order(id="A-1")]), "text"):
        with pytest.raises(UnknownComponent):
            Catalog().present(stranger)
    with pytest.raises(UnknownComponent, match="version 2 of Order, not 1"):
        Catalog([Order]).present(Older(id="A-1"))


@pytest.mark.parametrize("total", ["a lot", None, float("nan"), object()])
def test_props_changed_after_construction_are_checked(total):
    order = Order(id="A-1")
    order.total = total
    with pytest.raises(InvalidProps, match="Order"):
        Catalog([Order]).present(order)


def test_strict_and_computed_props_come_back_from_storage():
    class Due(Component):
        model_config = ConfigDict(strict=True)
        day: date

        @computed_field
        @property
        def year(self) -> int:
            return self.day.year

    catalog, due = Catalog([Due]), Due(day=date(2027, 1, 2))
    assert catalog.restore(catalog.present(due)) == due


@pytest.mark.parametrize("fallback", [Component.fallback_text, lambda _: 1 / 0, lambda _: None])
def test_without_a_working_fallback_the_props_go_as_json_under_the_title(fallback):
    class Note(Component):
        title: str
        fallback_text = fallback

    text = Catalog([Note]).present(Note(title="Olá")).fallback_text
    assert text.split() == ["*Olá*", "```", "{", '"title":', '"Olá"', "}", "```"]


@pytest.mark.parametrize("drift", [{"name": "Gone"}, {"version": 1}, {"props": {"code": 1}}])
def test_a_stored_component_that_has_drifted_is_not_restored(drift):
    catalog = Catalog([Order])
    shown = catalog.present(Order(id="A-1"))
    assert catalog.restore(shown) == Order(id="A-1")
    assert catalog.restore(dataclasses.replace(shown, **drift)) is None


def test_a_narrowed_catalog_has_only_what_was_named_and_can_add_nothing():
    catalog = Catalog([Order])
    assert names(catalog.only([Order, DataTable])) == ["Order", "DataTable"]
    assert list(catalog) == [*BUILTINS, Order]
    with pytest.raises(ConfigError, match="Order is not in the catalog"):
        Catalog().only([Order])


def test_two_components_cannot_share_a_name():
    class Mine(Component, name="Chart"):
        pass

    with pytest.raises(ConfigError, match="already has a component named Chart"):
        Catalog([Mine])
