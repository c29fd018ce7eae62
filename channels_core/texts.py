"""Every sentence that the framework says to a person, and the words that it listens for."""

import unicodedata
from collections.abc import Mapping

from channels_core.errors import ConfigError

LANGUAGES = ("en", "pt", "es")

_TABLE: dict[str, tuple[str, str, str]] = {
    "failed": (
        "Sorry, something went wrong on our side. Please try again.",
        "Desculpe, algo deu errado do nosso lado. Tente de novo, por favor.",
        "Lo sentimos, algo salió mal de nuestro lado. Inténtalo de nuevo, por favor.",
    ),
    "not_allowed": (
        "Sorry, this assistant is private.",
        "Desculpe, este assistente é privado.",
        "Lo sentimos, este asistente es privado.",
    ),
    "over_budget": (
        "That is a lot of messages. I'll take a break; please write again later.",
        "São muitas mensagens. Vou fazer uma pausa; escreva de novo mais tarde.",
        "Son muchos mensajes. Haré una pausa; vuelve a escribir más tarde.",
    ),
    "unreadable": (
        "I can't read that kind of message. Could you type it?",
        "Não consigo ler esse tipo de mensagem. Pode digitar?",
        "No puedo leer ese tipo de mensaje. ¿Puedes escribirlo?",
    ),
    "unheard": (
        "I couldn't listen to that. Could you type it?",
        "Não consegui ouvir o áudio. Pode digitar?",
        "No pude escuchar el audio. ¿Puedes escribirlo?",
    ),
    "too_large": (
        "That file is too large for me. The limit is {megabytes} MB.",
        "Esse arquivo é grande demais. O limite é de {megabytes} MB.",
        "Ese archivo es demasiado grande. El límite es de {megabytes} MB.",
    ),
    "download_failed": (
        "I couldn't open that file. Could you send it again?",
        "Não consegui abrir o arquivo. Pode enviar de novo?",
        "No pude abrir el archivo. ¿Puedes enviarlo de nuevo?",
    ),
    "attached": (
        "The full reply is in this file.",
        "A resposta completa está neste arquivo.",
        "La respuesta completa está en este archivo.",
    ),
    "part_missing": (
        "Part of this reply could not be sent.",
        "Não foi possível enviar parte desta resposta.",
        "No se pudo enviar parte de esta respuesta.",
    ),
    "cut_short": (
        "(This answer was cut short.)",
        "(Esta resposta foi interrompida.)",
        "(Esta respuesta quedó incompleta.)",
    ),
    "new": ("Let's start afresh.", "Vamos começar de novo.", "Empecemos de nuevo."),
    "stopped": ("Stopped.", "Parei.", "Me detuve."),
    "handoff": (
        "I'm passing this to a person, who will answer here.",
        "Vou passar para uma pessoa, que responderá por aqui.",
        "Te paso con una persona, que responderá por aquí.",
    ),
    "choose": ("Choose", "Escolher", "Elegir"),
    "type_number": ("Reply with a number.", "Responda com um número.", "Responde con un número."),
    "yes": ("Yes", "Sim", "Sí"),
    "no": ("No", "Não", "No"),
    "approve": ("Approve", "Aprovar", "Aprobar"),
    "reject": ("Reject", "Recusar", "Rechazar"),
    "type_verdict": (
        'Reply "yes" or "no" (later: "yes #{id}").',
        'Responda "sim" ou "não" (depois: "sim #{id}").',
        'Responde "sí" o "no" (más tarde: "sí #{id}").',
    ),
    "which": (
        'Which one? Reply like "yes #{id}".',
        'Qual delas? Responda assim: "sim #{id}".',
        '¿Cuál? Responde así: "sí #{id}".',
    ),
    "done": ("Done.", "Feito.", "Hecho."),
    "rejected": ("OK, I won't do that.", "Certo, não vou fazer isso.", "De acuerdo, no lo haré."),
    "expired": (
        "That request has expired. Ask again if you still want it.",
        "Esse pedido expirou. Peça de novo se ainda quiser.",
        "Esa solicitud caducó. Pídelo de nuevo si aún lo quieres.",
    ),
    "superseded": (
        "A newer request has replaced that one.",
        "Um pedido mais novo substituiu esse.",
        "Una solicitud más reciente reemplazó a esa.",
    ),
    "decided": ("That is already decided.", "Isso já foi decidido.", "Eso ya está decidido."),
    "recorded": ("Your decision is recorded.", "Decisão registrada.", "Decisión registrada."),
    "not_yours": (
        "That isn't yours to decide.",
        "Essa decisão não é sua.",
        "Esa decisión no te corresponde.",
    ),
    "no_proposal": (
        "I can't find that request.",
        "Não encontrei esse pedido.",
        "No encuentro esa solicitud.",
    ),
    "action_failed": (
        "Sorry, that didn't work.",
        "Desculpe, não deu certo.",
        "Lo sentimos, no funcionó.",
    ),
    "outcome_unknown": (
        "Something went wrong, and I can't tell whether that went through. Please check before "
        "you ask again.",
        "Algo deu errado e não sei se foi concluído. Confira antes de pedir de novo.",
        "Algo salió mal y no sé si se completó. Compruébalo antes de pedirlo de nuevo.",
    ),
    "need_number": (
        "Please answer with a number, such as 1200 or 4.5.",
        "Responda com um número, como 1200 ou 4,5.",
        "Responde con un número, como 1200 o 4,5.",
    ),
    "need_boolean": ("Please answer yes or no.", "Responda sim ou não.", "Responde sí o no."),
    "need_date": (
        "Please write the date as year-month-day, such as 2027-03-31.",
        "Escreva a data como ano-mês-dia, por exemplo 2027-03-31.",
        "Escribe la fecha como año-mes-día, por ejemplo 2027-03-31.",
    ),
    "need_email": (
        "Please answer with an e-mail address.",
        "Responda com um endereço de e-mail.",
        "Responde con una dirección de correo.",
    ),
    "need_url": (
        "Please answer with a link that starts with https://",
        "Responda com um link que comece com https://",
        "Responde con un enlace que empiece por https://",
    ),
    "need_choice": (
        "Please pick one of these.",
        "Escolha uma destas opções.",
        "Elige una de estas opciones.",
    ),
    "need_choices": (
        "Reply with one or more numbers, such as 1, 2.",
        "Responda com um ou mais números, como 1, 2.",
        "Responde con uno o más números, como 1, 2.",
    ),
    "rows_shown": (
        "Showing {shown} of {total} rows.",
        "Mostrando {shown} de {total} linhas.",
        "Se muestran {shown} de {total} filas.",
    ),
    "truncated": (
        "Not all rows are shown.",
        "Nem todas as linhas são exibidas.",
        "No se muestran todas las filas.",
    ),
    "sampled": (
        "This is a sample of the data.",
        "Esta é uma amostra dos dados.",
        "Esta es una muestra de los datos.",
    ),
    "no_rows": ("No rows.", "Nenhuma linha.", "Sin filas."),
    "yes_words": (
        "yes, confirm, approve, approved, ok",
        "sim, confirmo, confirmar, aprovo, aprovar, aprovado, ok",
        "sí, confirmo, confirmar, apruebo, aprobar, aprobado, ok",
    ),
    "no_words": (
        "no, cancel, reject, deny",
        "não, cancelar, cancela, recusar, rejeitar",
        "no, cancelar, cancela, rechazar",
    ),
    "skip_words": ("skip", "pular", "omitir, saltar"),
}


def fold(text: str) -> str:
    """The text without case, accents, or punctuation at its ends."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    bare = "".join(each for each in letters if not unicodedata.combining(each))
    return " ".join(bare.split()).strip(" .,;:!?¡¿。")


class Texts:
    """The table in one language. `texts("too_large", megabytes=20)` is a sentence from it."""

    def __init__(self, language: str = "en", overrides: Mapping[str, str] | None = None) -> None:
        if unknown := set(overrides or ()) - set(_TABLE):
            raise ConfigError(f"No such text: {min(unknown)}. Choose from {', '.join(_TABLE)}.")
        column = LANGUAGES.index(language) if language in LANGUAGES else 0
        self.language = language
        self._table = {key: row[column] for key, row in _TABLE.items()} | dict(overrides or {})
        self._words = {
            fold(word): kind
            for kind in ("yes", "no", "skip")
            for word in self._table[f"{kind}_words"].split(",")
        }

    def __call__(self, key: str, **values: object) -> str:
        return self._table[key].format(**values) if values else self._table[key]

    def verdict(self, message: str) -> bool | None:
        """True or False if the whole message is a yes or a no."""
        return {"yes": True, "no": False}.get(self._word(message))

    def skips(self, message: str) -> bool:
        """Whether the whole message declines to answer a question."""
        return self._word(message) == "skip"

    def _word(self, message: str) -> str:
        return self._words.get(fold(message), "") if len(message) < 80 else ""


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

    def __getitem__(self, language: str | None) -> Texts:
        return self._fixed or self._find(language or "en") or self._tables["en"]

    def _find(self, language: str) -> Texts | None:
        return self._tables.get(language) or self._tables.get(language[:2].lower())
