"""Tools: written once, called from every surface."""

from channels_core.tools.context import Context, Effect, Handoff, ask
from channels_core.tools.form import Form, form_of, next_question
from channels_core.tools.question import Question
from channels_core.tools.schedule import Content, Rules
from channels_core.tools.tool import Approval, Arguments, Present, Tool

__all__ = [
    "Approval",
    "Arguments",
    "Content",
    "Context",
    "Effect",
    "Form",
    "Handoff",
    "Present",
    "Question",
    "Rules",
    "Tool",
    "ask",
    "form_of",
    "next_question",
]
