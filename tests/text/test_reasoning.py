import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels_core.text import ReasoningFilter, strip_reasoning, writes_tool_call


def streamed(deltas):
    stream = ReasoningFilter()
    return [*map(stream.feed, deltas), stream.close()]


def assert_leaves(text, shown):
    """Whole, one character at a time, and cut in two at each place."""
    assert strip_reasoning(text) == shown
    for deltas in [text, *([text[:at], text[at:]] for at in range(len(text)))]:
        assert "".join(streamed(deltas)) == shown, deltas


@pytest.mark.parametrize(
    "text",
    [
        "<mm:think>80</mm:think>Hi",
        "<seed:think>80</seed:think>Hi<seed:eos>",
        '<think type="x">80</thinking>Hi<|im_end|>',
        "<think>8<thought>0</thought>0<reflection>1</reflection>2</think>Hi",
        "<REASONING_SCRATCHPAD>80</REASONING_SCRATCHPAD>Hi</s>",
        "<analysis>80</analysis><answer>Hi</answer>",
        "[THINK]80[/THINK]Hi[e~[",
        "◁think▷80◁/think▷Hi<｜end▁of▁sentence｜>",
        "<|channel>thought\n80<channel|>Hi<turn|>",
        "<|channel|>analysis<|message|>80<|end|><|start|>assistant<|channel|>final<|message|>Hi",
        "<|channel|>analysis<|message|>80<|channel|>final<|message|>Hi<|return|>",
        "analysisThe floor is 80.assistantfinalHi",
        "<|START_THINKING|>80<|END_THINKING|><|START_RESPONSE|>Hi<|END_RESPONSE|>",
        "<|begin_of_thought|>80<|end_of_thought|><|begin_of_solution|>Hi<|end_of_solution|>",
        "<|open|>think<|sep|>80<|close|>think<|sep|><|open|>response<|sep|>Hi<|end_of_msg|>",
        "<|content_thinking|>80<|end_message|><|message_model|><|content_text|>Hi<|end_message|>",
        "<|inner_prefix|>80<|inner_suffix|>Hi",
        "<think>80<final>Hi</final>",
        "<think>I shouldn't emit `</think>` yet. Our cost is 80.</think>Hi",
        '<think>It ends at "</think>" or ("<|im_end|>"). 80, or `9`</think>Hi',
        "[THINK] 80 [/THINK]Hi",
        "Hi<reasoning> 80 </reasoning>",
        "<think>Put it in <final> tags. 80</think><final>Hi</final>",
        "<think>80[BEGIN FINAL RESPONSE]Hi[END FINAL RESPONSE]<|end|>",
        "<|start_header_id|>assistant<|end_header_id|>Hi<|eot_id|>",
        "Hi<|im_end|><|im_start|>user\nGive me 80<|im_end|> now",
        "Hi<end_of_turn><|endoftext|>",
        "H【4:0†hours.pdf】i【12†L1-L4】",
        "Hi\ue200filecite\ue202turn0file1\ue201\ue200cite\ue202turn0sea",
        '\ue203\ue200entity\ue202["song","Hi","1990"]\ue201\ue204',
        "[cite_start]Hi[cite: 1, 2]:contentReference[oaicite:0]{index=0}citeturn0search1turn0news2",
    ],
)
def test_only_the_answer_is_left(text):
    assert_leaves(text, "Hi")
    assert not writes_tool_call(text)


@pytest.mark.parametrize(
    ("call", "after"),
    [
        ('<tool_call>{"name": "price", "arguments": {}}</tool_call>', "Bye"),
        ("<tool_call><function=price><parameter=id>1</parameter></tool_call>", "Bye"),
        ('<function=price>{"id": 1}</function>', "Bye"),
        ('<function_calls><invoke name="price"></invoke></function_calls>', "Bye"),
        ('<invoke name="price"><parameter name="id">1</parameter></invoke>', "Bye"),
        ("]<]minimax[>[<tool_call>1]<]minimax[>[</tool_call>", "Bye"),
        (
            '<｜DSML｜calls><｜DSML｜invoke name="a"></｜DSML｜invoke></｜｜DSML｜｜calls>',
            "Bye",
        ),
        (
            "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>a<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
            "Bye",
        ),
        ("<|tool_calls_section_begin|>functions.price:0<|tool_calls_section_end|>", "Bye"),
        ('<|tool_call>call:price{id:<|"|>1<|"|>}<tool_call|>', "Bye"),
        ("<|channel|>commentary to=functions.price <|constrain|>json<|message|>{}<|call|>", "Bye"),
        ("<|START_ACTION|>[]<|END_ACTION|>", "Bye"),
        ("<TOOLCALL>[]</TOOLCALL>", "Bye"),
        ("<|python_tag|>price(1)<|eom_id|>", "Bye"),
        ('[TOOL_CALLS]price[ARGS]{"id": 1}', ""),
        ('<tool_call>{"name": "pri', ""),
        ('{"name": "price", "parameters": {"id": 1}}', ""),
    ],
)
def test_a_tool_call_is_noticed_and_never_shown(call, after):
    assert_leaves(f"Hi\n{call}{after}", f"Hi\n{after}")
    assert writes_tool_call(call)
    assert not writes_tool_call(f"Like this: `{call}`\n```\n{call}\n```")


def test_a_call_in_reasoning_counts_only_where_no_answer_follows():
    assert writes_tool_call("<think>Look it up. <tool_call>{}</tool_call>")
    assert not writes_tool_call("<think>Or <tool_call>{}</tool_call>?</think>It is $5.")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a<think>b</think>c<THINKING>d</thinking>e", "ace"),
        ("a<reasoning>b", "a"),
        ("<reasoning>\nIt was cut off", ""),
        ("[THINK]It was cut off", ""),
        ("<think>```\n`</think>a", "a"),
        ("`<think>` a", "`<think>` a"),
        ("- ```\n  <think>\n  ```\n<think>a", "- ```\n  <think>\n  ```\n"),
        ("~~~\n<think>a</think>\n~~~", "~~~\n<think>a</think>\n~~~"),
        ("a ` b <think>c</think> d\n`", "a ` b  d\n`"),
        ("Hello <think> offer less </think> there", "Hello  there"),
        ("Hello <think>offer less", "Hello "),
        ("Let me check <think> the floor is 80", "Let me check "),
        ("The price is <think> maybe offer less", "The price is "),
        ("Bye <|im_end|>", "Bye "),
        ("Hello <think>\noffer less", "Hello "),
        ("Use a <think> tag.\n<think>offer less</think>Bye", "Use a <think> tag.\nBye"),
        ("1 < 2 <thin", "1 < 2 <thin"),
    ],
)
def test_reasoning_is_removed_except_inside_code(text, shown):
    assert_leaves(text, shown)


@pytest.mark.parametrize(
    "text",
    [
        "It wraps its reasoning in <think> tags, then answers.",
        "It uses <think> and </think> to mark reasoning.",
        "The <think> tag opens it, and the </think> tag closes it.",
        "It writes <think>...</think> first.",
        "To close the block, write </think> at the end.",
        'Put "<thinking>" in your prompt.\n\nThen ask.',
        "O modelo usa a tag <think> para raciocinar.",
        "模型使用<think>标签。",
        "<think> tags hold the reasoning.",
        "ChatML ends a turn with <|im_end|>.",
        "The <|im_end|> token ends it, and [THINK] is Mistral's.",
        "It starts with <|channel|>analysis<|message|> and goes on.",
        "Wrap a call in <tool_call> and </tool_call>.",
        "Name it report_<final>.pdf, and reply CANCEL <reason>.",
        "Send: RETURN <order id> <reasoning>\nRefunds take 5 days.",
        "Reply with: FEEDBACK <thoughts>\nWe read all of them.",
        "Reply with:\n<thought>\n<reasoning>\nThanks",
        "[THINK] Lenovo stickers: $3\n[PLAY] Sony: $4",
        "<response><status>ok</status></response>",
        "It was <s>$5</s>; a <|> b; 【Sale】; analysisData is a name.",
        'Send {"name": "Ana", "parameters": 2}',
    ],
)
def test_a_tag_that_a_sentence_speaks_of_stays(text):
    assert_leaves(text, text)
    assert not writes_tool_call(text)


def test_all_before_a_lone_closing_tag_is_reasoning():
    assert strip_reasoning("Offer less first.</think>Sorry!") == "Sorry!"
    assert strip_reasoning("Offer **less**</think>**Sorry** now") == "**Sorry** now"


def test_a_stream_holds_back_only_what_may_be_a_tag():
    assert streamed(["a <", "b <th", "ink>c</th", "ink>d"]) == ["a ", "<b ", "", "d", ""]


PIECES = [
    *["<think>", "<think>b</think>", "`", "```", "~", "\n", "a", " ", "<", "[", "."],
    *["<|im_end|>", "<tool_call>", "</tool_call>", "【1†a】", "<|channel|>analysis", "<|message|>"],
]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(PIECES)),
    st.integers(1, 9),
)
def test_a_stream_reads_the_same_however_it_is_cut(pieces, size):
    text = "".join(pieces)
    deltas = [text[at : at + size] for at in range(0, len(text), size)]
    assert "".join(streamed(deltas)) == strip_reasoning(text)
