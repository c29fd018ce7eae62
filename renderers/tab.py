"""A tab that lays a document out for a phone, and takes its pages or prints it."""

import base64
import json
from dataclasses import dataclass
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from playwright.async_api import Browser, CDPSession, Page

_SCALE = 2
"""Platforms shrink a photo's longer side to 1280 pixels, so more would be thrown away."""

_PAGING = files(__package__).joinpath("paging.js").read_text(encoding="utf-8")


@dataclass(frozen=True, slots=True)
class Layout:
    width: int
    height: int
    pages: list[dict[str, float]]


class Tab:
    """Talks the DevTools protocol: Playwright's own calls wait for more than a still page needs."""

    def __init__(self, page: "Page", session: "CDPSession", frame: str) -> None:
        self._page = page
        self._session = session
        self._frame = frame
        self._size = (0, 0)
        self.uses = 0

    @classmethod
    async def open(cls, browser: "Browser") -> Self:
        page = await browser.new_page(java_script_enabled=False, offline=True, no_viewport=True)
        session = await page.context.new_cdp_session(page)
        frames = await session.send("Page.getFrameTree")
        return cls(page, session, frames["frameTree"]["frame"]["id"])

    async def close(self) -> None:
        await self._page.close()

    async def load(self, html: str, *, most_pages: int | None = None) -> Layout:
        """Lay the document out. If it needs more than `most_pages`, it is given none."""
        self.uses += 1
        await self._session.send("Page.setDocumentContent", {"frameId": self._frame, "html": html})
        return Layout(**await self._call("layOut", most_pages))

    async def png(self, layout: Layout) -> list[bytes]:
        pictures = []
        for page in layout.pages:
            height = await self._call("show", page) if len(layout.pages) > 1 else layout.height
            await self._resize(layout.width, height)
            shot = await self._session.send("Page.captureScreenshot", {"optimizeForSpeed": True})
            pictures.append(base64.b64decode(shot["data"]))
        return pictures

    async def pdf(self, layout: Layout) -> bytes:
        height = min(layout.height + 48, layout.width * 1.8)
        return await self._page.pdf(
            width=f"{layout.width}px",
            height=f"{height}px",
            margin={"top": "18px", "bottom": "18px"},
            print_background=True,
        )

    async def _resize(self, width: int, height: int) -> None:
        if self._size != (width, height):
            metrics = {"width": width, "height": height, "deviceScaleFactor": _SCALE}
            await self._session.send(
                "Emulation.setDeviceMetricsOverride", metrics | {"mobile": False}
            )
            self._size = (width, height)

    async def _call(self, function: str, argument: object) -> Any:
        # The debugger can run our code in a page whose own scripts are off.
        code = f"(() => {{{_PAGING}\nreturn {function}({json.dumps(argument)})}})()"
        answer = await self._session.send(
            "Runtime.evaluate", {"expression": code, "returnByValue": True}
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"]["description"])
        return answer["result"]["value"]
