"""A Claude Agent SDK agent behind a bot. It has the bot's tools, and no shell or files.

Needs `pip install claude-agent-sdk` and ANTHROPIC_API_KEY. Ask it something with
`python examples/claude_agent.py "Refund order A1" yes`.
"""

import asyncio
import json
import secrets
import sys
from tempfile import TemporaryDirectory

import claude_agent_sdk as claude

from channels_core import Actor, Bot, Turn
from channels_core.errors import AgentError, ModelUnavailable
from channels_core.history import ToolCall
from channels_core.tools import Tool


def lend(tool: Tool, turn: Turn) -> claude.SdkMcpTool:
    """The bot runs its own tools, so they are journaled, and an action waits for a yes."""

    async def run(arguments: dict) -> dict:
        (result,) = await turn.run_tools([ToolCall(secrets.token_hex(8), tool.name, arguments)])
        return {"content": [{"type": "text", "text": result.text}], "is_error": result.failed}

    return claude.SdkMcpTool(tool.name, tool.description, {"properties": {}, **tool.schema}, run)


def options(turn: Turn, folder: str) -> claude.ClaudeAgentOptions:
    async def stop_if_ended(*_: object) -> dict:
        return {"continue_": not turn.ended}  # Once the person is asked, there is no more to say.

    lent = [lend(tool, turn) for tool in turn.tools.values()]
    return claude.ClaudeAgentOptions(
        system_prompt=turn.instructions,
        mcp_servers={"bot": claude.create_sdk_mcp_server("bot", tools=lent)},
        allowed_tools=[f"mcp__bot__{name}" for name in turn.tools],
        hooks={"PostToolUse": [claude.HookMatcher(hooks=[stop_if_ended])]},
        max_turns=turn.steps,
        include_partial_messages=True,
        # The SDK is made for someone at their own computer. Here a stranger writes the prompt.
        tools=[],
        permission_mode="dontAsk",
        verbatim_prompts=True,  # Otherwise "@/etc/passwd" in a message would attach that file.
        strict_mcp_config=True,
        setting_sources=[],
        skills=[],
        cwd=folder,
        env={
            "CLAUDE_CONFIG_DIR": folder,
            "XDG_CACHE_HOME": folder,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",  # The bot waits out an outage, without holding a turn.
            "ENABLE_TOOL_SEARCH": "false",
        },
    )


def prompt(turn: Turn) -> str:
    """The history is the bot's, which can export and erase it. So each turn is a new session."""
    earlier = [{"role": each.role, "text": each.content} for each in turn.history if each.content]
    return f"[The conversation so far: {json.dumps(earlier, ensure_ascii=False)}]\n{turn.prompt}"


def report(turn: Turn, calls: list[dict], cost: float | None) -> None:
    """The SDK counts the tokens of each call to the model, and prices them all together."""
    for used in calls:
        cached = used.get("cache_read_input_tokens") or 0
        read = used["input_tokens"] + cached + (used.get("cache_creation_input_tokens") or 0)
        turn.report_usage(
            input_tokens=read, output_tokens=used["output_tokens"], cached_tokens=cached, cost=cost
        )
        cost = cost and 0


async def answer(turn: Turn) -> None:
    calls: list[dict] = []
    with TemporaryDirectory() as folder:
        async with claude.ClaudeSDKClient(options(turn, folder)) as client:
            await client.query(prompt(turn))
            async for message in client.receive_response():
                match message:
                    case claude.StreamEvent(event={"delta": {"type": "text_delta", "text": text}}):
                        turn.write(text)
                    case claude.StreamEvent(event={"message": {"usage": usage}}):
                        calls.append(dict(usage))
                    case claude.StreamEvent(event={"type": "message_delta", "usage": usage}):
                        calls[-1]["output_tokens"] = usage["output_tokens"]
                    case claude.ResultMessage(api_error_status=status):
                        report(turn, calls, message.total_cost_usd)
                        # An error's own words are left out, since they may quote a key.
                        if status and (status in (401, 402, 403, 408, 429) or status >= 500):
                            raise ModelUnavailable(f"The model answered with HTTP {status}.")
                        if message.is_error:
                            raise AgentError(f"The agent failed ({status or message.subtype}).")


bot = Bot(answer, instructions="You help Acme's customers.")


@bot.action(confirm="Refund order {order_id}?")
async def refund(order_id: str) -> str:
    """Refund one order."""
    return f"Order {order_id} is refunded."


async def main() -> None:
    async with bot:
        for message in sys.argv[1:]:
            print((await bot.ask(message, actor=Actor("me"), thread="terminal")).text)


if __name__ == "__main__":
    asyncio.run(main())
