import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from channels_core.channel import read_json


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(["\\", "u0000", "ud83d", "\0", "\ud83d", "\ude00", "😀", '"'])))
def test_only_what_cannot_be_stored_is_replaced(pieces):
    body = json.dumps({"text": "".join(pieces)})
    expected = re.sub("[\0\ud800-\udfff]", "\ufffd", json.loads(body)["text"])
    assert read_json(body.encode()) == {"text": expected}
