"""What has been spent today, by all processes together."""

from datetime import datetime, time, tzinfo
from decimal import Decimal

from channels_core.store import usage
from channels_core.store.database import Database
from channels_core.store.usage import Period

_SETTLED_SECONDS = 15
"""By then, a transaction that wrote a row has long been committed."""


class Spending:
    """Remembers the sum of the day's settled rows, so that each look reads only the latest."""

    def __init__(self) -> None:
        self._settled: dict[str | None, tuple[Period, Decimal]] = {}

    async def today(self, db: Database, tenant: str | None, zone: tzinfo) -> Decimal:
        """Since midnight in `zone`. With no `tenant`, it is everyone's."""
        now = await usage.now(db)
        midnight = datetime.combine(datetime.fromtimestamp(now, zone), time(), zone).timestamp()
        known = self._settled.get(tenant)
        if not known or known[0].since != midnight or known[0].until > now:
            known = Period(tenant, midnight, midnight), Decimal(0)
        until, spent = known[0].until, known[1]
        if (settled := now - _SETTLED_SECONDS) > until + 1:
            spent += await usage.cost(db, Period(tenant, until, settled))
            until = settled
            self._settled[tenant] = Period(tenant, midnight, until), spent
        return spent + await usage.cost(db, Period(tenant, until, float("inf")))
