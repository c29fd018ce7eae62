"""A clinic's receptionist in Portuguese, who books and reminds a day ahead.

Try it with `agent-channels dev examples.clinic:bot`, and move the page's clock. With no MODEL set,
a plain function answers: "marcar 15/03/2030 14:00" books or moves, and "desmarcar" cancels.
PARAR needs no code here: it ends the reminders, and the bot still answers.
"""

import os
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from channels_core import Bot, Buttons, Context, Option, Template, ToolError, Turn
from channels_telegram import Telegram
from channels_whatsapp import WhatsApp

ZONE = ZoneInfo("America/Sao_Paulo")
REMINDER = "Lembrete: sua consulta é em {{dia}}, às {{hora}}. Podemos confirmar?"
"""The body of the template "lembrete", as Meta approved it, with two quick replies."""


@dataclass
class Booking:
    at: datetime
    confirmed: bool = False


# In place of the clinic's own diary: each patient's next appointment.
diary: dict[str, Booking] = {}


async def receptionist(turn: Turn) -> str | None:
    """Stands in for a model."""
    try:
        if found := re.search(r"\d\d?/\d\d?/\d{4} \d\d?:\d\d", turn.text):
            await turn.call_tool("book", at=datetime.strptime(found[0], "%d/%m/%Y %H:%M"))
        elif "desmarcar" in turn.text.lower():
            await turn.call_tool("cancel")
        else:
            return "Olá! Para marcar, escreva o dia e a hora, assim: marcar 15/03/2030 14:00."
    except ToolError as error:
        return str(error)
    except ValueError:
        return "Essa data não existe. Pode conferir?"
    return None


bot = Bot(
    os.environ.get("MODEL") or receptionist,
    instructions="Você é a recepção da Clínica Ipê. Marque, remarque e desmarque consultas.",
    channels=[WhatsApp(), Telegram()],
    language="pt",
)


def local(at: datetime) -> datetime:
    return at.astimezone(ZONE) if at.tzinfo else at.replace(tzinfo=ZONE)


def spoken(at: datetime) -> str:
    return f"{local(at):%d/%m, às %H:%M}"


def is_free(ctx: Context, at: datetime) -> None:
    if local(at) < datetime.now(ZONE):
        raise ToolError("Essa data já passou.")
    if any(each.at == local(at) for id, each in diary.items() if id != ctx.actor.id):
        raise ToolError("Esse horário já está ocupado.")


@bot.action(confirm=lambda at: f"Marcar sua consulta para {spoken(at)}?", preflight=is_free)
async def book(ctx: Context, at: datetime) -> str:
    """Book the patient's appointment, or move the one that they have."""
    diary[ctx.actor.id] = Booking(at := local(at))
    # The values name the appointment, so that an old reminder's buttons can't change a new one.
    options = [Option("Confirmar", f"sim {at:%F %R}"), Option("Cancelar", f"não {at:%F %R}")]
    values = {"dia": f"{at:%d/%m}", "hora": f"{at:%H:%M}"}
    template = Template("lembrete", "pt_BR", values, buttons=options, text=REMINDER)
    await ctx.unsend(key="lembrete")
    if at - timedelta(days=1) > datetime.now(ZONE):
        await ctx.send(
            Buttons(template.wording, options),
            template=template,  # On WhatsApp, if the patient hasn't written in 24 hours.
            at=at - timedelta(days=1),
            expires=at - timedelta(hours=1),
            key="lembrete",
        )
    return f"Consulta marcada para {spoken(at)}."


def has_booking(ctx: Context) -> None:
    if ctx.actor.id not in diary:
        raise ToolError("Você não tem consulta marcada.")


@bot.action(confirm="Desmarcar sua consulta?", preflight=has_booking)
async def cancel(ctx: Context) -> str:
    """Cancel the patient's appointment."""
    del diary[ctx.actor.id]
    await ctx.unsend(key="lembrete")
    return "Consulta desmarcada."


@bot.before_turn
async def answer_to_reminder(turn: Turn) -> str | None:
    """A tap on a reminder needs no model, even days later."""
    if not (found := re.fullmatch(r"(sim|não) (\d{4}-.*)", str(turn.answer))):
        return None
    booking = diary.get(turn.actor.id)
    if not booking or f"{booking.at:%F %R}" != found[2]:
        return "Esse lembrete é de uma consulta que foi alterada."
    if found[1] == "não":
        del diary[turn.actor.id]
        return "Consulta desmarcada."
    booking.confirmed = True
    return f"Confirmado! Esperamos você em {spoken(booking.at)}."
