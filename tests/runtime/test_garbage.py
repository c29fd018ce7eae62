import gc

from channels_core.runtime.job import Job
from channels_core.testing import ScriptedModel
from channels_core.text import Span
from tests.helpers import make_bot


async def test_a_turn_is_freed_without_the_collector(run, channel):
    """A cycle would keep a turn's files in memory, and collections took a tenth of the CPU."""
    sim = await run(make_bot(ScriptedModel("Two **things**:\n\n- a desk\n- a lamp")))
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        assert await sim[channel].say("What did I order?")
        gc.collect()
        left = [each for each in gc.garbage if isinstance(each, Job | Span)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()

    assert left == []
