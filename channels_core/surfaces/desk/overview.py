"""The owner's figures and charts, drawn by the same builtins that a bot shows."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from typing import Literal

from channels_core.calling import compute
from channels_core.catalog import Catalog, Chart, Component, Kpi, KpiCards, Series
from channels_core.surfaces.desk.guard import Seat
from channels_core.surfaces.desk.words import Words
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
        lambda: {
            "figures": _html(_figures(whole, seat.words)),
            "charts": [*map(_html, _charts(daily, seat.words))],
        }
    )


def _figures(whole: Totals, words: Words) -> KpiCards:
    def response(label: str, usual: float | None, slow: float | None) -> Kpi:
        if usual is None or slow is None:
            return Kpi(label=label, value=_NONE)
        hint = words("95% within {time}", time=_duration(slow, words))
        return Kpi(label=label, value=_duration(usual, words), hint=hint)

    share = whole.automated
    return KpiCards(
        items=[
            Kpi(label=words("Conversations"), value=words.number(whole.conversations)),
            Kpi(
                label=words("Needed no person"),
                value=_NONE if share is None else f"{share:.0%}",
                hint=words("{count} needed staff", count=words.number(whole.needed_staff)),
            ),
            response(
                words("The bot's usual response"),
                whole.response_seconds,
                whole.slow_response_seconds,
            ),
            response(
                words("The staff's usual response"),
                whole.staff_response_seconds,
                whole.slow_staff_response_seconds,
            ),
            _cost(whole, words),
        ]
    )


def _cost(whole: Totals, words: Words) -> Kpi:
    label, known = words("Model cost"), f"${words.number(float(whole.known_cost), 2)}"
    if not whole.model_calls:
        return Kpi(label=label, value=_NONE, hint=words("No call to a model was reported"))
    if not whole.unpriced:
        return Kpi(label=label, value=known)
    hint = words("Calls with no known price: {count}", count=words.number(whole.unpriced))
    return Kpi(label=label, value=f"≥ {known}", hint=hint)


def _duration(seconds: float, words: Words) -> str:
    if seconds < 60:
        return f"{words.number(seconds, 1)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def _charts(daily: Mapping[date, Totals], words: Words) -> list[Chart]:
    def label(day: date) -> str:
        return f"{day:%b} {day.day}" if words.language == "en" else f"{day:%d/%m}"

    def chart(
        kind: Literal["line", "area"],
        title: str,
        unit: str | None,
        of: Callable[[Totals], float | None],
    ) -> Chart | None:
        values = {label(day): of(each) for day, each in daily.items()}
        if not any(values.values()):
            return None
        return Chart(
            type=kind,
            title=words(title),
            unit=unit,
            x_key="day",
            series=[Series(key="value", label=words(title))],
            data=[{"day": day, "value": value} for day, value in values.items()],
        )

    charts = (
        chart("area", "Conversations", None, lambda each: each.conversations),
        chart("line", "Needed no person", "%", lambda e: e.automated and round(100 * e.automated)),
        chart(
            "line",
            "The bot's response, in seconds",
            None,
            lambda e: e.response_seconds and round(e.response_seconds, 2),
        ),
        chart(
            "line",
            "The staff's response, in minutes",
            None,
            lambda e: e.staff_response_seconds and round(e.staff_response_seconds / 60, 1),
        ),
        chart("area", "Model cost", "$", lambda each: float(round(each.known_cost, 4))),
    )
    return list(filter(None, charts))


def _html(component: Component) -> str | None:
    return component_html(Catalog().present(component))
