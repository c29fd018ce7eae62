"""Asking the person about an action: in the client's own form, or else on a card in the view."""

from typing import Any, Literal

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.server.apps import client_supports_apps

from channels_core.proposal import Proposal
from channels_core.surfaces import frames
from channels_core.texts import Texts

Way = Literal["form", "card"] | None

OUTCOME = types.Tool(
    name="agent_channels_outcome",
    description="Tells how a request stands that waits for someone else's approval.",
    input_schema={
        "type": "object",
        "properties": {"request": {"type": "string"}},
        "required": ["request"],
    },
    annotations=types.ToolAnnotations(read_only_hint=True),
)

_FORMS = types.ClientCapabilities(
    elicitation=types.ElicitationCapability(form=types.FormElicitationCapability())
)


def way_of(request: ServerRequestContext[Any, Any], *, apps: bool) -> Way:
    """Before MCP 2026-07-28 a client says what it can do only to a session, and we keep none."""
    if request.session.check_client_capability(_FORMS):
        return "form"
    return "card" if apps and client_supports_apps(request) else None


def form(proposal: Proposal, texts: Texts) -> types.InputRequiredResult:
    """The client shows it, and repeats its call with the answer, to any process."""
    # With no field, a client could accept the form without showing it.
    approved = {"type": "boolean", "title": texts("approve")}
    params = types.ElicitRequestFormParams(
        message=frames.plain_words(proposal),
        requested_schema={
            "type": "object",
            "properties": {"approved": approved},
            "required": ["approved"],
        },
    )
    return types.InputRequiredResult(
        input_requests={"approval": types.ElicitRequest(params=params)}, request_state=proposal.id
    )


def verdict(params: types.CallToolRequestParams) -> bool:
    """The answer to `form`. One that is missing or unclear decides nothing."""
    match (params.input_responses or {}).get("approval"):
        case types.ElicitResult(action="accept", content={"approved": bool(approved)}):
            return approved
        case types.ElicitResult(action="decline" | "cancel"):
            return False
    raise MCPError(types.INVALID_PARAMS, "The answer needs `approved`, as true or false.")
