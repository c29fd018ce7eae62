"""The words that the framework listens for: a yes, a no, a STOP."""

# People switch languages, so each list is understood in all three, until the app replaces it.
WORDS = {
    "courtesy_words": (
        "please, pls, plz, thanks, thank you, thank you very much, thanks a lot, many thanks, thx, "
        "cheers, 🙏, 🙂, 😊, ☺, ❤, "
        "por favor, pfv, pf, por gentileza, obrigado, obrigada, muito obrigado, muito obrigada, "
        "obg, valeu, "
        "gracias, muchas gracias, porfa"
    ),
    "opt_out_words": (
        "stop, stop all, stopall, stop messages, stop promotions, unsubscribe, opt out, optout, "
        "stop texting, stop texting me, stop messaging me, unsubscribe me, "
        "parar, pare, sair, sair da lista, descadastrar, parar promoções, cancelar inscrição, "
        "baja, darme de baja, dar de baja, detener promociones, cancelar suscripción"
    ),
    "opt_in_words": "start, unstop, subscribe, voltar, alta",
    "skip_words": "skip, pular, omitir, saltar",
    "none_words": (
        "no, nope, nah, none, nothing, nothing else, n/a, no need, not really, i don't have one, "
        "não, nenhum, nenhuma, nada, mais nada, não tenho, não tem, não precisa, não quero, "
        "ninguno, ninguna, nada más, no tengo, no hay, no hace falta, no quiero"
    ),
    "yes_words": (
        "yes, yeah, yep, yup, ok, okay, sure, of course, alright, all right, go ahead, do it, "
        "please do, sounds good, confirm, confirmed, i confirm, approve, approved, i approve, "
        "agreed, i agree, i do, y, yea, absolutely, definitely, 👍, 👌, ✅, ✔, "
        "sim, pode, pode ser, claro, claro que sim, com certeza, certo, beleza, blz, tá, tá bom, "
        "está bem, isso, isso mesmo, confirmo, confirma, confirmar, confirmado, aprovo, aprovar, "
        "aprovado, concordo, s, quero, eu quero, aceito, "
        "sí, vale, dale, de acuerdo, está bien, por supuesto, claro que sí, adelante, apruebo, "
        "aprobar, aprobado, listo, quiero, acepto, hazlo"
    ),
    "no_words": (
        "no, nope, nah, no way, of course not, absolutely not, definitely not, don't, do not, "
        "n, i don't, i do not, don't do it, do not do it, better not, no need, "
        "reject, rejected, deny, decline, 👎, ❌, "
        "não, não quero, claro que não, de jeito nenhum, negativo, recusar, recuso, rejeitar, "
        "eu não quero, não precisa, melhor não, mejor no, no hace falta, no lo hagas, "
        "no quiero, claro que no, de ninguna manera, rechazar, rechazo"
    ),
    # After "Cancel the booking?" these could mean either, so they never decide.
    "cancel_words": (
        "cancel, cancel it, cancel that, cancelled, canceled, "
        "cancelar, cancela, cancele, cancelado, desmarcar, desmarca, "
        "cancélalo, cancélala, anular, anula"
    ),
}
