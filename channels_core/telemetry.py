"""OpenTelemetry spans and metrics. They cost next to nothing until the app installs an SDK."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from opentelemetry import metrics, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_tracer = trace.get_tracer("agent-channels")
_meter = metrics.get_meter("agent-channels")
_w3c = TraceContextTextMapPropagator()

received = _meter.create_counter("agent_channels.received", description="Messages, by novelty")
turns = _meter.create_histogram("agent_channels.turn.duration", "s", "Turns, by status")
sends = _meter.create_counter("agent_channels.sends", description="Attempts to send, by outcome")
alerts = _meter.create_counter("agent_channels.alerts", description="Alerts, by kind")
tokens = _meter.create_counter("agent_channels.tokens", description="Tokens, by type")
cost = _meter.create_counter("agent_channels.cost", "USD", "The known cost of model calls")
unpriced = _meter.create_counter("agent_channels.unpriced", description="Calls of unknown cost")
handoffs = _meter.create_counter("agent_channels.handoffs", description="Calls for staff")
priced = _meter.create_counter("agent_channels.priced", description="Messages, by category")
responses = _meter.create_histogram("agent_channels.response.duration", "s", "Waits for answers")


def where(channel: str, tenant: str | None) -> dict[str, str]:
    """The attributes that every measure of usage has."""
    return {"channel": channel, "tenant": tenant} if tenant else {"channel": channel}


def span(name: str, parent: str | None = None, **attributes: str) -> AbstractContextManager[object]:
    """`parent` continues a trace that `current_trace` stored."""
    context = _w3c.extract({"traceparent": parent}) if parent else None
    started = _tracer.start_span(name, context, attributes=attributes)
    return _current(started) if started.get_span_context().is_valid else nullcontext()


def current_trace() -> str | None:
    carrier: dict[str, str] = {}
    _w3c.inject(carrier)
    return carrier.get("traceparent")


@contextmanager
def _current(started: trace.Span) -> Iterator[None]:
    with trace.use_span(started, True, record_exception=False, set_status_on_exception=False):
        try:
            yield
        except Exception as error:
            # Only the type: the message could quote what a person wrote.
            started.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise
