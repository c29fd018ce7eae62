"""Adding up usage over a period."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any, get_args

from channels_core.errors import BadRequest
from channels_core.runtime.runtime import Runtime
from channels_core.store import usage
from channels_core.store.schema import USAGE_SECONDS
from channels_core.store.usage import Grouping, Period
from channels_core.usage import Totals

_GROUPINGS = ("day", *get_args(Grouping))


async def report(
    runtime: Runtime, tenant: str | None, since: date | None, until: date | None, by: Any
) -> Totals | dict[Any, Totals]:
    """See `Business.usage`."""
    if by is not None and by not in _GROUPINGS:
        raise BadRequest(f"Usage is added up by {', '.join(_GROUPINGS)}, not by {by!r}.")
    db, zone = runtime.db, runtime.config.zone
    period = Period(tenant, _moment(since, zone, 0.0), _moment(until, zone, float("inf")))
    if by != "day":
        found = await usage.totals(db, period, by)
        return found if by else found.get(None, Totals())

    now = await usage.now(db)
    first = (
        await usage.first(db, period) if since is None else max(period.since, now - USAGE_SECONDS)
    )
    if first is None or first > now or first >= period.until:
        return {}
    days, day = {}, datetime.fromtimestamp(first, zone).date()
    while (begins := _midnight(day, zone)) <= now and begins < period.until:
        ends = _midnight(following := day + timedelta(days=1), zone)
        within = replace(period, since=max(begins, period.since), until=min(ends, period.until))
        days[day] = (await usage.totals(db, within, None)).get(None, Totals())
        day = following
    return days


def _moment(given: date | None, zone: tzinfo, default: float) -> float:
    if given is None:
        return default
    if isinstance(given, datetime) and given.utcoffset() is not None:
        return given.timestamp()
    if isinstance(given, date) and not isinstance(given, datetime):
        return _midnight(given, zone)
    raise BadRequest(f"since and until are dates, or datetimes with a time zone, not {given!r}.")


def _midnight(day: date, zone: tzinfo) -> float:
    return datetime.combine(day, time(), zone).timestamp()
