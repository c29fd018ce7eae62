"""An index of the words in each conversation, its files' names and its notes, and of its person.

Writers do nothing for it. Whoever searches first brings it up to date, so a bot that nobody
searches has none.
"""

import asyncio
import re
import unicodedata
from collections.abc import Iterator, Sequence
from operator import itemgetter

from channels_core import phones
from channels_core.errors import BadRequest
from channels_core.history import ATTACHED
from channels_core.messages import Chat
from channels_core.sentences import LANGUAGES
from channels_core.store import codec, notes
from channels_core.store.database import Database, Row, Session
from channels_core.store.history import Entries
from channels_core.store.notes import Note
from channels_core.texts import Texts

MOST_WORDS = 8
_LONGEST = 24
"""Characters of a word that count."""
_COMMON = 500
"""A word that is in more conversations is found sooner by going through the latest of them."""
_BATCH = 25
_EXCHANGES = 200
_TEXTS = [Texts(each) for each in LANGUAGES]
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0eff\u3099\u309a])+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_NUMBER = re.compile(r"(?<![^\W_])\d(?:[ ()./\u00a0\u2010-\u2015-]{0,3}\d){5,}(?![^\W_])")
"""Six digits or more, with the marks that people put in a phone number, a tax id or a postcode."""


async def matching(db: Database, query: str) -> tuple[str, dict[str, str], bool]:
    """A condition on `conversations c` that each word of `query` begins one of its own.

    Also gives the condition's values, and whether few conversations meet it.
    """
    if len(query) > 200 or len(words := _wanted(query)) > MOST_WORDS:
        raise BadRequest(f"A search has at most {MOST_WORDS} words and 200 characters.")
    if not words:
        return "FALSE", {}, True
    await catch_up(db)
    counts = {word: await _count(db, word) for word in words}
    conditions, values = [], dict[str, str]()
    for n, word in enumerate(sorted(words, key=counts.__getitem__)):
        values |= {f"from{n}": word, f"to{n}": _after(word)}
        terms = f"FROM terms WHERE term >= :from{n} AND term < :to{n}"
        if n == 0 and counts[word] < _COMMON:
            conditions.append(f"c.id IN (SELECT conversation {terms})")
        else:  # Unlike EXISTS, this is never planned as a pass over every use of the word.
            conditions.append(f"(SELECT 1 {terms} AND conversation = c.id LIMIT 1) = 1")
    return " AND ".join(conditions), values, min(counts.values()) < _COMMON


async def catch_up(db: Database) -> None:
    """Index what has been said since the last time, in transactions too small to hold others up."""
    behind = await db.read_large("SELECT id FROM conversations WHERE indexed_to < history_to")
    ids = sorted(id for (id,) in behind)
    while ids:
        async with db.transaction() as tx:
            unfinished = [id for id in ids[-_BATCH:] if not await _index(tx, id)]
        ids[-_BATCH:] = unfinished
        await asyncio.sleep(0)


async def renew(tx: Session, id: str) -> None:
    """Have the next search read the conversation's notes again."""
    sql = "UPDATE conversations SET indexed_to = least(indexed_to, history_to - 1) WHERE id = :id"
    await tx.execute(sql, id=id)


async def _index(tx: Session, id: str) -> bool:
    """Returns whether that was all of it. One that is being written to waits for the next time."""
    for known in await tx.execute(
        """SELECT called, chat, actor, indexed_to, history_to FROM conversations
        WHERE id = :id FOR UPDATE SKIP LOCKED""",
        id=id,
    ):
        exchanges = await tx.execute(
            f"""SELECT position, speaker, body, at FROM history
            WHERE conversation = :id AND position > :start ORDER BY position LIMIT {_EXCHANGES}""",
            id=id,
            start=known["indexed_to"],
        )
        await _store(tx, id, _terms(known, exchanges, await notes.listed(tx, id)))
        done = len(exchanges) < _EXCHANGES
        end = known["history_to"] if done else exchanges[-1]["position"]
        sql = "UPDATE conversations SET indexed_to = :end WHERE id = :id"
        await tx.execute(sql, id=id, end=end)
        return done
    return True


def _terms(
    known: Row, exchanges: Sequence[Row], noted: Sequence[Note]
) -> dict[str, tuple[str | None, float]]:
    """Each with who said it last, and when, so that it goes when those words do."""
    said = [(each.at.timestamp(), None, each.text) for each in noted if each.kind == "note"]
    for _, speaker, body, at in exchanges:
        for each in codec.load(body, Entries):
            if each.role != "tool":
                files = [file.name or "" for file in each.files] or re.findall(ATTACHED, each.note)
                said += [(at, speaker, text) for text in (each.text, *files)]
    if exchanges:
        chat, actor = known["chat"] and codec.load(known["chat"], Chat), known["actor"] or ""
        number = (chat.phone or chat.id).lstrip("-") if chat else ""
        names = [
            known["called"] or "",
            *(() if chat else (actor, *(each.person(actor) for each in _TEXTS))),
        ]
        numbers = phones.forms(number) if number.isdecimal() else ()
        said += [(exchanges[-1]["at"], None, each) for each in (*names, *numbers)]
    said.sort(key=itemgetter(0))
    return {term: (speaker, at) for at, speaker, text in said for term in _indexed(text)}


async def _store(tx: Session, id: str, terms: dict[str, tuple[str | None, float]]) -> None:
    rows = [{"term": term, "speaker": speaker, "at": at} for term, (speaker, at) in terms.items()]
    await tx.execute_many(
        """INSERT INTO terms (conversation, term, speaker, at) VALUES (:id, :term, :speaker, :at)
        ON CONFLICT (conversation, term)
        DO UPDATE SET speaker = :speaker, at = greatest(terms.at, :at)""",
        [{"id": id, **each} for each in rows],
    )


async def _count(db: Database, word: str) -> int:
    ((count,),) = await db.execute(
        f"""SELECT count(*) FROM
        (SELECT 1 FROM terms WHERE term >= :word AND term < :after LIMIT {_COMMON}) found""",
        word=word,
        after=_after(word),
    )
    return int(count)


def _after(word: str) -> str:
    return word + "\U0010ffff"


def _words(text: str) -> list[str]:
    return _WORD.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())))


def _indexed(text: str) -> Iterator[str]:
    """In a script with no spaces, a word may begin at any character. So may a long number."""
    for word in _words(text):
        for start in range(len(word) if _UNSPACED.search(word) else 1):
            yield word[start : start + _LONGEST]
    for number in map(_digits, _NUMBER.finditer(text)):
        for start in range(len(number) - 3):  # People leave out its country, or give only its end.
            yield number[start : start + _LONGEST]


def _wanted(query: str) -> list[str]:
    query = _NUMBER.sub(_dialled, query)
    return list(dict.fromkeys(word[:_LONGEST] for word in _words(query)))


def _digits(number: re.Match[str]) -> str:
    return "".join(_words(number[0]))


def _dialled(number: re.Match[str]) -> str:
    """Without leading zeros, which may be only for dialling it."""
    digits = _digits(number)
    return digits[:-4].lstrip("0") + digits[-4:]
