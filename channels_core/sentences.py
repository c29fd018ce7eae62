"""Every sentence that the framework says to a person."""

LANGUAGES = ("en", "pt", "es")

SENTENCES: dict[str, tuple[str, str, str]] = {
    "failed": (
        "Sorry, something went wrong on our side. Please try again.",
        "Desculpe, algo deu errado do nosso lado. Tente de novo, por favor.",
        "Lo sentimos, algo salió mal de nuestro lado. Inténtalo de nuevo, por favor.",
    ),
    "delayed": (
        "This is taking longer than usual. I'll answer here as soon as I can.",
        "Está demorando mais que o normal. Respondo aqui assim que puder.",
        "Está tardando más de lo normal. Responderé aquí en cuanto pueda.",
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
    "opted_out": (
        "Done: we won't write to you unless you write first. To undo this, send START.",
        "Pronto: só vamos escrever se você escrever antes. Para desfazer, envie VOLTAR.",
        "Listo: solo te escribiremos si nos escribes primero. Para deshacerlo, envía ALTA.",
    ),
    "opted_in": (
        "You'll get our messages again. To stop them, send STOP.",
        "Você voltará a receber nossas mensagens. Para não receber mais, envie PARAR.",
        "Volverás a recibir nuestros mensajes. Para dejar de recibirlos, envía BAJA.",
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
    "too_many_files": (
        "Those are more files than I can read at once. Please send the last ones again.",
        "São mais arquivos do que consigo ler de uma vez. Envie os últimos de novo, por favor.",
        "Son más archivos de los que puedo leer a la vez. Envía los últimos de nuevo, por favor.",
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
    "no_files": (
        "I can't send the file {name} here.",
        "Não consigo enviar o arquivo {name} por aqui.",
        "No puedo enviar el archivo {name} en este chat.",
    ),
    "too_long": (
        "(The rest is too long to send here.)",
        "(O resto é longo demais para enviar aqui.)",
        "(El resto es demasiado largo para este chat.)",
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
    "type_letter": (
        "Reply with a letter, such as {mark}.",
        "Responda com uma letra, como {mark}.",
        "Responde con una letra, como {mark}.",
    ),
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
    "referred": (
        "This needs approval from our team. I'll tell you as soon as they decide.",
        "Isso precisa da aprovação da nossa equipe. Aviso assim que decidirem.",
        "Esto necesita la aprobación de nuestro equipo. Te aviso en cuanto decidan.",
    ),
    "with_staff": (
        "This needs approval from our team, who have been asked. It hasn't been done yet.",
        "Isso precisa da aprovação da nossa equipe, que já foi consultada. Ainda não foi feito.",
        "Esto necesita la aprobación de nuestro equipo, que ya fue consultado. Aún no se ha hecho.",
    ),
    "cannot_ask": (
        "This needs your approval, and this app can't ask for it. Nothing was done.",
        "Isso precisa da sua aprovação, e este aplicativo não consegue pedi-la. Nada foi feito.",
        "Esto necesita tu aprobación, y esta aplicación no puede pedirla. No se hizo nada.",
    ),
    "withdraw": ("Withdraw", "Desistir", "Retirar"),
    "type_withdrawal": (
        'To withdraw it, reply "no #{id}".',
        'Para desistir, responda "não #{id}".',
        'Para retirarla, responde "no #{id}".',
    ),
    "asks": ("Request #{id} from {who}:", "Pedido #{id} de {who}:", "Solicitud #{id} de {who}:"),
    "type_decision": (
        'Reply "yes #{id}" or "no #{id}".',
        'Responda "sim #{id}" ou "não #{id}".',
        'Responde "sí #{id}" o "no #{id}".',
    ),
    "visitor": ("Visitor {code}", "Visitante {code}", "Visitante {code}"),
    "undecided": (
        'Nothing is decided yet. To decide, reply just "yes #{id}" or "no #{id}".',
        'Nada foi decidido ainda. Para decidir, responda só "sim #{id}" ou "não #{id}".',
        'Aún no hay nada decidido. Para decidir, responde solo "sí #{id}" o "no #{id}".',
    ),
    "not_withdrawn": (
        "Your request hasn't been withdrawn. You can withdraw it below.",
        "Seu pedido não foi cancelado. Você pode desistir dele abaixo.",
        "Tu solicitud no se ha retirado. Puedes retirarla abajo.",
    ),
    "request_approved": (
        "Request #{id} was approved by {by}.",
        "O pedido #{id} foi aprovado por {by}.",
        "La solicitud #{id} fue aprobada por {by}.",
    ),
    "request_rejected": (
        "Request #{id} was rejected by {by}.",
        "O pedido #{id} foi recusado por {by}.",
        "La solicitud #{id} fue rechazada por {by}.",
    ),
    "request_withdrawn": (
        "Request #{id} was withdrawn.",
        "O pedido #{id} foi retirado.",
        "La solicitud #{id} fue retirada.",
    ),
    "request_expired": (
        "Request #{id} has expired.",
        "O pedido #{id} expirou.",
        "La solicitud #{id} caducó.",
    ),
    "request_superseded": (
        "Request #{id} was replaced by a newer one.",
        "O pedido #{id} foi substituído por um mais novo.",
        "La solicitud #{id} fue reemplazada por una más reciente.",
    ),
    "declined": (
        "Sorry, your request wasn't approved.",
        "Infelizmente, seu pedido não foi aprovado.",
        "Lo siento, tu solicitud no fue aprobada.",
    ),
    "unanswered": (
        "Sorry, nobody decided on your request in time. Ask again if you still want it.",
        "Desculpe, ninguém decidiu seu pedido a tempo. Peça de novo se ainda quiser.",
        "Lo siento, nadie decidió tu solicitud a tiempo. Pídelo de nuevo si aún lo quieres.",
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
        "Please write the whole date, such as 31 March 2027.",
        "Escreva a data completa, por exemplo 31 de março de 2027.",
        "Escribe la fecha completa, por ejemplo 31 de marzo de 2027.",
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
    "need_letters": (
        "Reply with one or more letters, such as {marks}.",
        "Responda com uma ou mais letras, como {marks}.",
        "Responde con una o más letras, como {marks}.",
    ),
    "form_open": ("Fill in", "Preencher", "Completar"),
    "form_send": ("Send", "Enviar", "Enviar"),
    "form_stop": (
        'To leave this form, reply "cancel".',
        'Para desistir deste formulário, responda "cancelar".',
        'Para dejar este formulario, responde "cancelar".',
    ),
    "form_optional": (
        'To leave it blank, reply "skip".',
        'Para deixar em branco, responda "pular".',
        'Para dejarlo en blanco, responde "omitir".',
    ),
    "form_cancelled": (
        "OK, I have dropped the form.",
        "Certo, deixei o formulário de lado.",
        "De acuerdo, descarté el formulario.",
    ),
    "form_required": (
        "I need an answer to this one.",
        "Preciso de uma resposta para este item.",
        "Necesito una respuesta para este dato.",
    ),
    "form_invalid": (
        "That doesn't look right.",
        "Isso não parece certo.",
        "Eso no parece correcto.",
    ),
    "form_whole": (
        "Please answer with a whole number.",
        "Responda com um número inteiro.",
        "Responde con un número entero.",
    ),
    "form_at_least": ("The minimum is {limit}.", "O mínimo é {limit}.", "El mínimo es {limit}."),
    "form_at_most": ("The maximum is {limit}.", "O máximo é {limit}.", "El máximo es {limit}."),
    "form_above": (
        "It has to be over {limit}.",
        "Precisa ser maior que {limit}.",
        "Debe ser mayor que {limit}.",
    ),
    "form_below": (
        "It has to be under {limit}.",
        "Precisa ser menor que {limit}.",
        "Debe ser menor que {limit}.",
    ),
    "form_too_short": (
        "Please write at least {limit} characters.",
        "Escreva pelo menos {limit} caracteres.",
        "Escribe al menos {limit} caracteres.",
    ),
    "form_too_long": (
        "Please write at most {limit} characters.",
        "Escreva no máximo {limit} caracteres.",
        "Escribe como máximo {limit} caracteres.",
    ),
    "form_too_few": (
        "Please pick at least {limit}.",
        "Escolha pelo menos {limit}.",
        "Elige al menos {limit}.",
    ),
    "form_too_many": (
        "Please pick at most {limit}.",
        "Escolha no máximo {limit}.",
        "Elige como máximo {limit}.",
    ),
    "need_time": (
        "Please write a time, such as 14:30.",
        "Escreva um horário, como 14:30.",
        "Escribe una hora, como 14:30.",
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
    "two_readings": (
        "That could be {one} or {other}. Please write the one that you mean.",
        "Isso pode ser {one} ou {other}. Escreva qual dos dois.",
        "Eso puede ser {one} o {other}. Escribe cuál de los dos.",
    ),
    "how_to_decide": (
        'To decide, please answer "yes" or "no".',
        'Para decidir, responda "sim" ou "não".',
        'Para decidir, responde "sí" o "no".',
    ),
    "repeating": (
        "I keep getting the same message. I'll answer when there is something new.",
        "Estou recebendo sempre a mesma mensagem. Respondo quando houver algo novo.",
        "Sigo recibiendo el mismo mensaje. Responderé cuando haya algo nuevo.",
    ),
}
