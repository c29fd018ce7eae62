"""Whether a model's response came whole."""

from pydantic_ai.messages import ModelResponse

from channels_core.errors import ModelUnavailable

_OPENAI = "https://api.openai.com/"


class Endings:
    """Tells a stream that was cut from one whose server never says why it ended.

    Some OpenAI-compatible servers give no reason. One that has given a reason owes one every time.
    """

    def __init__(self) -> None:
        self._owing: set[tuple[object, ...]] = set()

    def check(self, response: ModelResponse, *, streamed: bool) -> None:
        """Raises ModelUnavailable if the response stopped before its last event."""
        source = (response.provider_url or "", response.model_name, streamed)
        reason = (response.provider_details or {}).get("finish_reason")
        if reason and not response.tool_calls:  # Some give one for calls alone.
            self._owing.add(source)
        owed = source in self._owing or source[0].startswith(_OPENAI)
        unexplained = not reason and response.finish_reason in (None, "stop", "tool_call")
        if response.state == "incomplete" or (owed and unexplained):
            raise ModelUnavailable("The connection to the model ended in the middle of an answer.")
