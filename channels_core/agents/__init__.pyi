from .ag_ui import AgUiAgent as AgUiAgent
from .http import HttpAgent as HttpAgent
from .pydantic_agent import PydanticAgent as PydanticAgent
from .resolve import resolve as resolve
from .turn import Agent as Agent
from .turn import Command as Command
from .turn import Turn as Turn
from .vercel import VercelAgent as VercelAgent
