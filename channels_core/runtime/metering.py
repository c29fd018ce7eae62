"""What a piece of work adds to the record of usage, and the caps on a day's spending."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from decimal import Decimal

from channels_core import telemetry
from channels_core.agents import Turn
from channels_core.config import Config
from channels_core.errors import ConfigError
from channels_core.messages import Echo, Message
from channels_core.runtime.job import Job, Later
from channels_core.runtime.runtime import Alert
from channels_core.store import Session, conversations, usage
from channels_core.store.inbox import Handover, Request
from channels_core.store.usage import Record
from channels_core.usage import NOTHING, Usage, dollars


def record_of(job: Job, *, turn: bool, status: str, for_staff: bool, spoke: bool) -> Record | None:
    """None for work that counts for nothing, such as a receipt."""
    first, used = job.taken[0], job.journal.used
    handoff = isinstance(first.work, Handover) and first.work.message is None
    staff = handoff or for_staff or isinstance(first.work, Echo)
    asked = isinstance(first.work, Message | Request)
    failed = status == "failed" and (turn or asked)
    if not (turn or failed or staff or used != NOTHING):
        return None
    answered = asked and turn and spoke and not failed
    waited = max(time.time() + job.db.skew - first.at, 0) if answered else None
    return Record(used, turn or failed, failed, handoff, staff, waited)


async def record_dropped(job: Job) -> None:
    """A call that began on a wrong guess is paid for all the same."""
    record = Record(job.journal.used)

    async def store(tx: Session) -> None:
        if known := await conversations.get(tx, job.conversation.id, lock=True):
            await usage.add(tx, known, record)

    if record.used != NOTHING:
        await job.db.insist(store)
        measure(job, record)


def measure(job: Job, record: Record) -> None:
    """Give a stored record to OpenTelemetry."""
    used, where = record.used, telemetry.where(job.via, job.conversation.tenant)
    if used.model_calls:
        telemetry.tokens.add(used.input_tokens, {**where, "type": "input"})
        telemetry.tokens.add(used.cached_tokens, {**where, "type": "cached"})
        telemetry.tokens.add(used.output_tokens, {**where, "type": "output"})
    if used.unpriced:
        telemetry.unpriced.add(used.unpriced, where)
    if used.known_cost:
        telemetry.cost.add(float(used.known_cost), where)
    if record.handoff:
        telemetry.handoffs.add(1, where)
    if record.seconds is not None:
        telemetry.responses.record(record.seconds, where)


def require_prices(config: Config, agent: object) -> None:
    """Raises ConfigError if there is a cap, and the agent says that it can't count towards one."""
    ask = getattr(agent, "unpriced", None)
    if config.capped and ask and (unpriced := ask()):
        raise ConfigError(
            f"A daily cap can't be kept, since the price of {' and '.join(unpriced)} isn't known. "
            "Remove the cap, or upgrade genai-prices if the model is new."
        )


@asynccontextmanager
async def metered(job: Job, turn: Turn) -> AsyncIterator[None]:
    """Surrounds the agent. Raises Later in its place if the day's money has been spent."""
    if capped := job.config.capped:
        await _hold_at_cap(job)
    yield
    if turn.usage == NOTHING:
        job.journal.used = Usage(unpriced=1)  # It may have called a model by itself.
    if capped and turn.usage.unpriced:
        reason = "The cost of a turn isn't known, so it doesn't count towards the daily cap."
        job.runtime.alert_soon(Alert("daily_cap", "", reason, lasting="unpriced"))


async def _hold_at_cap(job: Job) -> None:
    """Raises Later if the bot, or the conversation's tenant, has spent its share for the day."""
    runtime, config, tenant = job.runtime, job.config, job.conversation.tenant
    caps: dict[str | None, Decimal | None] = {None: config.daily_cap}
    if tenant:
        cap = config.tenant_daily_cap
        given = await runtime.call_hook(cap, tenant) if callable(cap) else cap
        caps[tenant] = None if given is None else dollars(given)
    for whose, most in caps.items():
        if most is not None and await runtime.spending.today(job.db, whose, config.zone) >= most:
            await job.window.closed()
            reason = f"The {'tenant' if whose else 'bot'} has reached its daily cap of ${most}."
            await runtime.alert(Alert("daily_cap", "", reason, tenant=whose, lasting=f"of {whose}"))
            raise Later("cap", reason)
