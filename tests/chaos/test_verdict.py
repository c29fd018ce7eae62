"""The chaos run's checks: each passes a good chat, and fails the fault that it is for."""

from dataclasses import replace

import pytest

from benchmarks.chaos import CHECKS
from benchmarks.verdict import UNKNOWN, Chat

FIRST, LONG, END, CARD, DONE = GOT = [
    "Got m1.",
    "Got m2. and so on",
    "and so on End m2.\n\nGot m3.",
    "Confirm m3?",
    "Refunded m3.",
]
GOOD = Chat(wrote=["say m1", "long m2", "refund m3"], got=GOT, effects={"m3": 1}, unconfirmed=[])


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({}, {}),
        ({"got": [FIRST, *GOT], "unconfirmed": [FIRST]}, {}),
        ({"got": [*GOT[:-1], UNKNOWN]}, {}),
        ({"got": [*GOT[:-1], UNKNOWN], "effects": {}}, {}),
        ({"got": GOT[1:]}, {"lost": ["Got m1"]}),
        ({"got": [FIRST, LONG, "Got m3.", CARD, DONE]}, {"lost": ["End m2"]}),
        ({"got": [FIRST, LONG, END, DONE]}, {"lost": ["Confirm m3"]}),
        ({"got": GOT[:-1]}, {"lost": ["outcome of m3"]}),
        ({"started": ["Offer m1"], "got": [*GOT, "Offer m1."]}, {}),
        ({"started": ["Offer m1"]}, {"lost": ["Offer m1"]}),
        ({"wrote": ["remind m1", "long m2", "refund m3"]}, {"lost": ["Timer m1"]}),
        ({"got": [*GOT, "Timer m1.", "Timer m1."]}, {"unexplained": ["Timer m1"]}),
        ({"effects": {}}, {"lost": ["effect of m3"]}),
        ({"got": [LONG, FIRST, END, CARD, DONE]}, {"out_of_order": ["Got m1"]}),
        ({"got": [FIRST, END, LONG, CARD, DONE]}, {"out_of_order": ["Got m2"]}),
        ({"got": [*GOT, FIRST], "unconfirmed": [FIRST]}, {"out_of_order": ["Got m1"]}),
        ({"got": [FIRST, f"{FIRST} {LONG}", *GOT[2:]]}, {"out_of_order": ["Got m1"]}),
        ({"got": [*GOT, "Got m99."]}, {"out_of_order": ["Got m99"]}),
        ({"effects": {"m3": 2}}, {"run_twice": ["m3"]}),
        ({"got": [FIRST, *GOT]}, {"unexplained": ["Got m1"]}),
        ({"got": [FIRST, *GOT], "unconfirmed": [DONE]}, {"unexplained": ["Got m1"]}),
        ({"got": [FIRST, FIRST, *GOT], "unconfirmed": [FIRST]}, {"unexplained": ["Got m1"]}),
        ({"got": [*GOT, UNKNOWN]}, {"unexplained": [UNKNOWN]}),
        ({"got": [*GOT, "Already decided."]}, {"unexplained": ["Already decided."]}),
    ],
)
def test_each_fault_is_found_by_its_own_check(change, found):
    chat = replace(GOOD, **change)
    assert {
        check: getattr(chat, check) for check in CHECKS.values() if getattr(chat, check)
    } == found
