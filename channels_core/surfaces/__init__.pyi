from .ai_sdk.router import ai_sdk_router as ai_sdk_router
from .anonymous import anonymous_browser as anonymous_browser
from .chat import chat_router as chat_router
from .desk.router import desk_router as desk_router
from .extras import a2a_router as a2a_router
from .extras import ag_ui_router as ag_ui_router
from .extras import mcp_router as mcp_router
