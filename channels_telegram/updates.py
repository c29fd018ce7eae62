"""The shapes of the Bot API's updates, as far as we read them."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class User(BaseModel):
    id: int
    first_name: str = ""
    last_name: str = ""
    username: str | None = None
    language_code: str | None = None


class Place(BaseModel):
    """A chat."""

    id: int
    type: str = "private"
    title: str | None = None
    username: str | None = None


class Media(BaseModel):
    file_id: str
    file_name: str | None = None
    file_size: int | None = None
    mime_type: str | None = None
    is_animated: bool = False
    is_video: bool = False


class Excerpt(BaseModel):
    text: str


class Button(BaseModel):
    text: str
    callback_data: str | None = None


class Keyboard(BaseModel):
    inline_keyboard: tuple[tuple[Button, ...], ...] = ()


class Post(BaseModel):
    """A message. Its media, and kinds that have no field here, are among the extras."""

    model_config = ConfigDict(extra="allow")

    message_id: int
    date: int
    chat: Place
    author: User | None = Field(default=None, alias="from")
    sender_chat: Place | None = None
    message_thread_id: int | None = None
    is_topic_message: bool = False
    edit_date: int | None = None
    media_group_id: str | None = None
    text: str = ""
    entities: tuple[dict[str, Any], ...] = ()
    caption: str = ""
    caption_entities: tuple[dict[str, Any], ...] = ()
    rich_message: dict[str, Any] | None = None
    reply_to_message: "Post | None" = None
    quote: Excerpt | None = None
    reply_markup: Keyboard | None = None
    migrate_to_chat_id: int | None = None


class Press(BaseModel):
    """A callback query."""

    id: str
    author: User = Field(alias="from")
    message: Post | None = None
    data: str | None = None


class Emoji(BaseModel):
    """One reaction. A custom or paid one has no `emoji`."""

    emoji: str = "an emoji"


class Reacted(BaseModel):
    """A change in one person's reactions to a message."""

    chat: Place
    message_id: int
    date: int
    user: User | None = None
    new_reaction: tuple[Emoji, ...] = ()


class Update(BaseModel):
    update_id: int
    message: Post | None = None
    edited_message: Post | None = None
    callback_query: Press | None = None
    message_reaction: Reacted | None = None
