"""The owner's figures and charts, drawn by the same builtins that a bot shows."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from typing import Literal

from channels_core.calling import compute
from channels_core.catalog import Catalog, Chart, Component, Kpi, KpiCards, Series
from channels_core.surfaces.desk.guard import Seat
from channels_core.surfaces.frames import Json
from channels_core.usage import Totals
from channels_core.views import component_html

_NONE = "–"


async def overview(seat: Seat, days: int) -> Json:
    """Of the last so many days in the bot's time zone, with today."""
    runtime = seat.runtime
    today = (datetime.now(runtime.config.zone) + timedelta(seconds=runtime.db.skew)).date()

    async def totals(first: date, last: date) -> Totals:
        found = await seat.business.usage(since=first, until=last + timedelta(1), by="tenant")
        return found.get(seat.actor.tenant, Totals())

    period = [today - timedelta(ago) for ago in reversed(range(days))]
    whole, daily = await totals(period[0], today), {day: await totals(day, day) for day in period}
    return await compute(
        lambda: {"figures": _html(_figures(whole)), "charts": [*map(_html, _charts(daily))]}
    )


def _figures(whole: Totals) -> KpiCards:
    share, usual, slow = whole.automated, whole.response_seconds, whole.slow_response_seconds
    unpriced = f"{whole.unpriced:,} calls have no known price" if whole.unpriced else None
    return KpiCards(
        items=[
            Kpi(label="Conversations", value=f"{whole.conversations:,}"),
            Kpi(
                label="Needed no person",
                value=_NONE if share is None else f"{share:.0%}",
                hint=f"{whole.needed_staff:,} needed staff",
            ),
            Kpi(
                label="The bot's usual response",
                value=_NONE if usual is None else f"{usual:.1f} s",
                hint=None if slow is None else f"95% within {slow:.1f} s",
            ),
            Kpi(
                label="Model cost",
                value=f"{'≥ ' if unpriced else ''}${whole.known_cost:,.2f}",
                hint=unpriced,
            ),
        ]
    )


def _charts(daily: Mapping[date, Totals]) -> list[Chart]:
    def chart(
        kind: Literal["line", "area"],
        title: str,
        unit: str | None,
        of: Callable[[Totals], float | None],
    ) -> Chart | None:
        values = {f"{day:%b} {day.day}": of(each) for day, each in daily.items()}
        if not any(values.values()):
            return None
        return Chart(
            type=kind,
            title=title,
            unit=unit,
            x_key="day",
            series=[Series(key="value", label=title)],
            data=[{"day": day, "value": value} for day, value in values.items()],
        )

    charts = (
        chart("area", "Conversations", None, lambda each: each.conversations),
        chart("line", "Needed no person", "%", lambda e: e.automated and round(100 * e.automated)),
        chart(
            "line",
            "Response time, in seconds",
            None,
            lambda e: e.response_seconds and round(e.response_seconds, 2),
        ),
        chart("area", "Model cost", "$", lambda each: float(round(each.known_cost, 4))),
    )
    return list(filter(None, charts))


def _html(component: Component) -> str | None:
    return component_html(Catalog().present(component))
