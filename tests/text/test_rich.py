from channels_core.text import parse_markdown, to_plain
from channels_telegram.rich import RichMarkup, unrich


def rich(markdown):
    return RichMarkup().split(parse_markdown(markdown), limit=32_768)


def test_headings_lists_and_tables_are_native():
    cell = {"align": "right", "valign": "top"}
    assert rich("## Hi\n\n3. [x] **a** [b](tel:5)\n\n|c|\n|-:|\n|[d](https://d.example)|") == [
        {
            "blocks": [
                {"type": "heading", "text": "Hi", "size": 2},
                {
                    "type": "list",
                    "items": [
                        {
                            "blocks": [
                                {
                                    "type": "paragraph",
                                    "text": [{"type": "bold", "text": "a"}, " ", "b", " (5)"],
                                }
                            ],
                            "type": "1",
                            "value": 3,
                            "has_checkbox": True,
                            "is_checked": True,
                        }
                    ],
                },
                {
                    "type": "table",
                    "cells": [
                        [{"text": "c", "is_header": True, **cell}],
                        [
                            {
                                "text": {"type": "url", "text": "d", "url": "https://d.example"},
                                **cell,
                            }
                        ],
                    ],
                    "is_bordered": True,
                },
            ]
        }
    ]


def test_a_rich_message_reads_back():
    markdown = (
        "# A\n\n> *b* ~~c~~ `d`\n\n- e\n  1. f\n\n---\n\n```py\ng\n```\n\n|h|i|\n|-|:-:|\n|j||"
    )
    assert list(map(unrich, rich(markdown))) == [parse_markdown(markdown)]


def test_rows_and_items_count_as_blocks():
    tables = [part["blocks"][0]["cells"] for part in rich("|a|b|\n|-|-|\n" + "|1|2|\n" * 700)]
    assert [rows[0][0]["text"] for rows in tables] == ["a", "a"]
    assert sum(len(rows) - 1 for rows in tables) == 700
    assert max(map(len, tables)) < 500
    assert max(len(part["blocks"][0]["items"]) for part in rich("- a\n" * 700)) < 250


def test_too_many_columns_and_too_much_depth_go_as_text():
    [wide] = rich("|a" * 21 + "\n" + "|-" * 21 + "\n" + "|b" * 21)
    assert to_plain(unrich(wide)) == "\n".join(["a: b"] * 21)
    [deep] = rich("> " * 18 + "a")
    assert str(deep).count("blockquote") == 4
    assert to_plain(unrich(deep)).endswith("a")


def test_every_kind_that_a_person_can_send_is_read():
    def paragraph(text):
        return {"type": "paragraph", "text": text}

    blocks = [
        paragraph(
            [
                "10",
                {"type": "superscript", "text": "3"},
                {"type": "custom_emoji", "alternative_text": "👍"},
            ]
        ),
        {"type": "details", "summary": "More", "blocks": [{"type": "footer", "text": "small"}]},
        {"type": "pullquote", "text": "Go", "credit": "Ana"},
        {"type": "mathematical_expression", "expression": "x^2"},
        {
            "type": "collage",
            "blocks": [{"type": "photo"}],
            "caption": {"text": "Box", "credit": "Bo"},
        },
        {"type": "map", "location": {"latitude": 1.5, "longitude": 2}},
        {
            "type": "list",
            "items": [{"label": "b.", "type": "a", "value": 2, "blocks": [paragraph("two")]}],
        },
        {"type": "table", "cells": [[{"text": "a", "rowspan": 2}, {"text": "b"}], [{"text": "c"}]]},
        {"type": "buttons", "buttons": [{"text": "Pay", "url": "https://a.example"}]},
        {"type": "anchor", "name": "top"},
        {"type": "something_new", "text": "kept"},
        None,
    ]
    assert to_plain(unrich({"blocks": blocks})).split("\n\n") == [
        "10^3👍",
        "More",
        "small",
        "> Go",
        "> — Ana",
        "x^2",
        "[photo]",
        "Box",
        "— Bo",
        "[map: 1.5, 2]",
        "b. two",
        "a  b\n   c",
        "Pay (https://a.example)",
        "kept",
    ]
