import pytest

from channels_core.catalog import Card, Catalog, Stack, Text, Tree
from channels_core.errors import InvalidProps, UnknownComponent

LEAF = {"type": "Text", "props": {"text": "hi"}}
NESTED = {"type": "Card", "props": {"title": "T"}, "children": [LEAF, LEAF]}


def present(spec):
    return Catalog().present(Tree.parse(spec))


def flat(**changes):
    card = {"type": "Card", "props": {"title": "T"}, "children": ["a", "a"]}
    return {"root": "card", "elements": {"card": card, "a": LEAF | changes}}


@pytest.mark.parametrize(
    "spec", [NESTED, {"root": NESTED}, flat(), flat(visible=True, on={}) | {"state": {}}]
)
def test_every_form_gives_the_same_tree(spec):
    built = Card(title="T", children=[Text(text="hi")] * 2)
    shown = present(spec)
    assert shown == Catalog().present(built)
    assert (shown.name, shown.props) == ("genui:tree", {"root": NESTED})
    assert Catalog().restore(shown) == built


def test_a_tree_of_one_is_that_component():
    assert present(LEAF) == Catalog().present(Text(text="hi"))


def test_the_limits_are_twelve_levels_and_two_hundred_nodes():
    deep = LEAF
    for _ in range(11):
        deep = {"type": "Stack", "children": [deep]}
    assert present(deep).fallback_text == "hi"
    assert present({"type": "Stack", "children": [LEAF] * 199}).fallback_text.count("hi") == 199
    with pytest.raises(InvalidProps, match="12 levels"):
        present({"type": "Stack", "children": [deep]})
    with pytest.raises(InvalidProps, match="200 nodes"):
        Catalog().present(Stack(children=[Text(text="hi")] * 200))


def test_a_component_inside_itself_is_refused():
    stack = Stack()
    stack.children.append(stack)
    with pytest.raises(InvalidProps, match="12 levels"):
        Catalog().present(stack)


def test_shared_elements_count_each_time_that_they_appear():
    elements = {str(n): {"type": "Stack", "children": [str(n + 1)] * 10} for n in range(10)}
    with pytest.raises(InvalidProps, match="200 nodes"):
        present({"root": "0", "elements": elements | {"10": LEAF}})


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (flat(children=["card"]), "cycle: card > a > card"),
        (flat(children=["gone"]), "no element 'gone'"),
        (flat(children=[LEAF]), "no element"),
        (flat(visible=False), "`visible`"),
        (flat(repeat={"statePath": "/items"}), "`repeat`"),
        (flat(on={"press": {"action": "pay"}}), "`on`"),
        (flat(props={"text": {"$state": "/name"}}), r"'a' uses `\$state`"),
        (flat(type="DataTable", props={"rows": [{"a": {"$item": "a"}}]}), r"`\$item`"),
        (flat() | {"state": {"name": "x"}}, "`state`"),
        ({"root": "a", "elements": []}, "must be an object"),
        (LEAF | {"children": [LEAF]}, "Text takes no children"),
        ({"type": "Text", "text": "hi"}, "not 'text'"),
        ({"type": "Stack", "children": ["hi"]}, "root.children.0"),
        ({"type": "Stack", "props": {"children": [LEAF]}}, "children"),
        ({"type": "Text", "props": {}}, "Text. text: Field required"),
        ("Text", "a node is an object"),
    ],
)
def test_a_bad_tree_is_refused_with_the_cause(spec, message):
    with pytest.raises(InvalidProps, match=message):
        present(spec)


def test_an_unknown_component_is_named():
    with pytest.raises(UnknownComponent, match="'Button'"):
        present(flat(type="Button"))
