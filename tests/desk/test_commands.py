"""The desk from the command line."""

import subprocess
import sys

from fastapi.testclient import TestClient

from channels_core.cli.project import Project
from tests.helpers import make_bot

APP = "from channels_core import Bot\nbot = Bot(lambda turn: 'Hello')\n"


def test_a_printed_link_signs_in_until_it_is_revoked(tmp_path):
    def staff(*arguments):
        command = [sys.executable, "-m", "channels_core.cli", "staff", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    (tmp_path / "app.py").write_text(APP)
    link = staff("invite", "Bea", "--owner", "--url", "https://bot.test/").stdout.split()[-1]
    page, token = link.split("#join/")
    assert page == "https://bot.test/desk/"

    project = Project.of(make_bot(channels=[], database=f"sqlite:///{tmp_path}/bot.db"))
    project.add_desk()
    with TestClient(project.app) as browser:
        browser.post("/desk/api/join", json={"token": token})
        assert browser.get("/desk/api/me").json()["owner"]
        staff("revoke", "Bea")
        assert browser.get("/desk/api/me").status_code == 401


def test_a_bot_without_the_desk_imports_none_of_it(tmp_path):
    script = f"{APP}import sys\nprint(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    ours = {name.rpartition(".")[2] for name in ran.stdout.split() if "channels_core" in name}
    assert "conversations" in ours
    assert not ours & {"desk", "listing", "search", "passes", "notes", "staff", "answering"}
