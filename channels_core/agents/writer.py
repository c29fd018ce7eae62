"""Text that arrives in blocks, and each block in pieces, as one answer."""

import codecs
from collections.abc import Callable

_Decoder = codecs.getincrementaldecoder("utf-16-le")


class Writer:
    """Passes text on to `write`, with blocks kept apart and characters kept whole."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        # A server in JavaScript may cut an emoji in two. This holds one half until the other comes.
        self._decoder = _Decoder("replace")
        self._last, self._blank, self._new_block = "", "", False

    def begin_block(self) -> None:
        """What comes next is a new paragraph, unless it goes on with the sentence."""
        self._new_block = True

    def add(self, piece: str) -> None:
        """Write the next piece of the current block."""
        text = self._blank + self._decoder.decode(piece.encode("utf-16-le", "surrogatepass"))
        if not (text if self._last else text.strip()):  # Blank text waits for words to follow it.
            self._blank = text
            return
        apart = self._new_block and self._last and not _one_sentence(self._last, text[0])
        self._write(f"\n\n{text}" if apart else text)
        self._last, self._blank, self._new_block = text[-1], "", False


def _one_sentence(before: str, after: str) -> bool:
    """Providers begin a block in the middle of a sentence, around words that cite a source."""
    return before in " ([“‘«" or after in " .,;:!?)]”’»。，、"
