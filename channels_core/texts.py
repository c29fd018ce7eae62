"""The framework's own sentences and words, in each person's language."""

from collections.abc import Mapping
from functools import cached_property

from channels_core.errors import ConfigError
from channels_core.keywords import WORDS
from channels_core.labels import LABELS
from channels_core.locales import language_of
from channels_core.sentences import LANGUAGES, SENTENCES
from channels_core.words import COURTESY, Vocabulary


class Texts:
    """The table in one language. `texts("too_large", megabytes=20)` is a sentence from it."""

    def __init__(self, language: str = "en", overrides: Mapping[str, str] | None = None) -> None:
        column = LANGUAGES.index(language) if language in LANGUAGES else 0
        table = {key: row[column] for key, row in (SENTENCES | LABELS).items()} | WORDS
        if unknown := set(overrides or ()) - set(table):
            raise ConfigError(f"No such text: {min(unknown)}. Choose from {', '.join(table)}.")
        self.language = language
        self._table = table | dict(overrides or {})

    def __call__(self, key: str, **values: object) -> str:
        return self._table[key].format(**values) if values else self._table[key]

    def person(self, id: str) -> str:
        """What staff call someone who has only an id. An anonymous visitor goes by its end."""
        return self("visitor", code=id[-4:].upper()) if id.startswith("browser:") else id

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words that the bot listens for."""
        kinds = (COURTESY, "skip", "yes", "no", "cancel")
        return Vocabulary({kind: self._table[f"{kind}_words"] for kind in kinds})

    @cached_property
    def opting(self) -> Vocabulary:
        """The words that end what the app starts, and those that let it begin again."""
        kinds = (COURTESY, "opt_in", "opt_out")
        return Vocabulary({kind: self._table[f"{kind}_words"] for kind in kinds})

    @cached_property
    def nothing(self) -> Vocabulary:
        """The words of someone who has nothing to put in a form's field."""
        return Vocabulary({kind: self._table[f"{kind}_words"] for kind in (COURTESY, "none")})

    def verdict(self, message: str) -> bool | None:
        """True or False if the whole message is a plain yes or no, however politely said."""
        kinds = self.vocabulary.kinds(message)
        return kinds == {"yes"} if kinds in ({"yes"}, {"no"}) else None

    def cancels(self, message: str) -> bool:
        """Whether it is such a short answer, but with a word like "cancel" in it."""
        return "cancel" in self.vocabulary.kinds(message)

    def skips(self, message: str) -> bool:
        """Whether the whole message declines to answer a question."""
        return self.vocabulary.kinds(message) == {"skip"}


class Languages:
    """Picks the table for a person. `language` is a code, or "auto" to follow each person's.

    `overrides` holds sentences for every language, and tables for one: {"de": {"done": "Fertig."}}.
    """

    def __init__(self, language: str, overrides: Mapping[str, str | Mapping[str, str]]) -> None:
        common = {key: value for key, value in overrides.items() if isinstance(value, str)}
        own = {key: value for key, value in overrides.items() if not isinstance(value, str)}
        self._tables = {
            code: Texts(code, {**common, **own.get(code, {})}) for code in (*LANGUAGES, *own)
        }
        self._fixed = None if language == "auto" else self._find(language)
        if language != "auto" and not self._fixed:
            raise ConfigError(
                f"There are no texts for {language!r}. Choose from {', '.join(self._tables)} and "
                f"auto, or give your own: texts={{{language!r}: {{...}}}}."
            )

    @property
    def only(self) -> str | None:
        """The language in which the bot speaks to everyone. None if it follows each person's."""
        return self._fixed.language if self._fixed else None

    def __getitem__(self, language: str | None) -> Texts:
        return self.pick(language, None)

    def pick(self, language: str | None, phone: str | None) -> Texts:
        """For a person with this language, or failing that from this number's country."""
        return self._fixed or self._find(language or language_of(phone) or "") or self._tables["en"]

    def _find(self, language: str) -> Texts | None:
        return self._tables.get(language) or self._tables.get(language[:2].lower())
