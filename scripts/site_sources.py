"""MkDocs hooks that put on the site each file outside docs/ to which a page links.

A link such as `../examples/shop.py` then works both in the repository and on the site.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
UPWARD_LINK = re.compile(r"(?<=\]\()\.\./[^)#]+")


def on_files(files, config):
    linked = {
        path
        for page in files.documentation_pages()
        for link in UPWARD_LINK.findall(page.content_string)
        if (path := _outside(link, page))
    }
    for path in sorted(linked):
        files.append(File.generated(config, f"source/{path}.md", content=_listing(path)))


def on_page_markdown(markdown, page, **_):
    def to_listing(link):
        if not (path := _outside(link[0], page.file)):
            return link[0]
        return posixpath.relpath(f"source/{path}.md", posixpath.dirname(page.file.src_uri))

    return UPWARD_LINK.sub(to_listing, markdown)


def _outside(link: str, page: File) -> str | None:
    """The link's target as a path from the repository's root, unless it is in docs/."""
    path = posixpath.normpath(posixpath.join("docs", posixpath.dirname(page.src_uri), link))
    return None if path.startswith("docs/") else path


def _listing(path: str) -> str:
    """A page with the text of a file, or of each file in a folder."""
    if not (target := ROOT / path).exists():
        raise PluginError(f"A page links to {path}, which doesn't exist.")
    parts = ["---\nsearch: {exclude: true}\n---", f"# `{path}`"]
    for file in sorted(filter(Path.is_file, target.iterdir())) if target.is_dir() else [target]:
        if file != target:
            parts.append(f"## `{file.name}`")
        parts.append(f"`````{file.suffix[1:]}\n{file.read_text('utf-8')}`````")
    return "\n\n".join(parts)
