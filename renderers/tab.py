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

    async def load(self, blank: str, sheet: str, *, most_pages: int | None) -> Layout:
        """Lay a sheet out. If it needs more than `most_pages`, it is given none."""
        if not self.uses:
            # The page stays, so that its styles are parsed and its fonts are found only once.
            await self._session.send(
                "Page.setDocumentContent", {"frameId": self._frame, "html": blank}
            )
            await self._evaluate(_PAGING)
        self.uses += 1
        return Layout(**await self._call("layOut", sheet, most_pages))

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
            # Only an app's own template can be so wide that a platform would refuse the photo.
            metrics = {
                "width": width,
                "height": max(height, width // 19),
                "deviceScaleFactor": min(_SCALE, 2560 / width),
                "mobile": False,
            }
            await self._session.send("Emulation.setDeviceMetricsOverride", metrics)
            self._size = (width, height)

    async def _call(self, function: str, *arguments: object) -> Any:
        return await self._evaluate(f"{function}(...{json.dumps(arguments)})")

    async def _evaluate(self, code: str) -> Any:
        # The debugger can run our code in a page whose own scripts are off.
        answer = await self._session.send(
            "Runtime.evaluate", {"expression": code, "returnByValue": True}
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"]["description"])
        return answer["result"].get("value")
