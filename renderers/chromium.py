"""Finding and starting Chromium. Playwright is imported only here, and only when needed."""

import os
import shutil
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from channels_core.calling import compute
from channels_core.errors import ConfigError

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")

_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # The address bar's pages, which nobody sees, take a fifth of the time. The others use the
    # network: Playwright turns them off too, but this flag replaces its list.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,AimEnabled,LensOverlay,"
    "MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch,Translate",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    # A page is copied less often in one process, and as one tile.
    "--in-process-gpu",
    "--default-tile-width=1088",
    "--default-tile-height=2048",
    # Coloured fringes turn to blur when a platform recompresses the picture.
    "--disable-lcd-text",
    "--font-render-hinting=none",
)


async def find_chromium(path: str | Path | None = None) -> Path:
    """Return the path of the Chromium that would draw pictures.

    That is `path` or CHROMIUM_PATH, else one on PATH, else Playwright's own. Raises ConfigError if
    there is none.
    """
    if found := _installed(path):
        return found
    playwright = await start_playwright()
    try:
        return _downloaded(playwright)
    finally:
        await playwright.stop()


async def start_playwright() -> "Playwright":
    api = await compute(import_module, "playwright.async_api")
    playwright: Playwright = await api.async_playwright().start()
    return playwright


async def launch(playwright: "Playwright", path: str | Path | None, seconds: float) -> "Browser":
    return await playwright.chromium.launch(
        executable_path=_installed(path) or _downloaded(playwright),
        args=_FLAGS,
        timeout=seconds * 1000,
        # The app finishes its replies after a signal, and closes the browser then.
        handle_sigint=False,
        handle_sigterm=False,
    )


def _installed(path: str | Path | None) -> Path | None:
    if setting := path or os.environ.get("CHROMIUM_PATH"):
        if found := shutil.which(setting):
            return Path(found)
        source = "Images(chromium=…)" if path else "CHROMIUM_PATH"
        raise ConfigError(f"{source} is {setting}, and there is no program there.")
    return next((Path(found) for name in _NAMES if (found := shutil.which(name))), None)


def _downloaded(playwright: "Playwright") -> Path:
    path = Path(playwright.chromium.executable_path)
    if not path.exists():
        raise ConfigError(
            "Pictures need Chromium. Install it, run `playwright install chromium`, "
            "or set CHROMIUM_PATH."
        )
    return path
