import re
import subprocess

from channels_core.agents import retirement
from tests.docs.support import ROOT


def test_no_model_that_the_project_names_is_retired():
    pattern = r"\b(?:anthropic|openai|google)(?:-\w+)?:[\w.-]*\w"
    search = [
        "git",
        "grep",
        "-h",
        ":",
        "README.md",
        "docs/*.md",
        "examples",
        "channels_core/cli",
    ]
    text = subprocess.run(search, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    names = set(re.findall(rf'(?<!retirement\("){pattern}', text))
    assert len(names) >= 2
    assert [retirement(name) for name in names] == [None] * len(names)
