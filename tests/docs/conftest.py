import pytest

pytest.register_assert_rewrite("tests.docs.pages", "tests.docs.support")


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """An empty folder, from which no client can reach past loopback."""
    monkeypatch.chdir(tmp_path)
    for name in (
        "INSTAGRAM_API",
        "MESSENGER_API",
        "SLACK_API",
        "TELEGRAM_API",
        "WHATSAPP_API",
        "EVOLUTION_API",
        "ANTHROPIC_BASE",
        "OPENAI_BASE",
    ):
        monkeypatch.setenv(f"{name}_URL", "http://127.0.0.1:9")
