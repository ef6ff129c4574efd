"""What is sent to a receiver, and the two ways that sending fails."""

from dataclasses import dataclass
from typing import Protocol

from stream_app.delivery.selection import Alert, Phase
from stream_app.records.health import Health
from stream_app.records.messages import Origin


@dataclass(frozen=True, eq=False)
class Notice:
    message: Alert
    phase: Phase
    body: bytes  # as the topic has it
    origin: Origin

    @property
    def type(self) -> str:
        return str(self.message.__struct_config__.tag)

    @property
    def key(self) -> str:
        """The same whenever this is sent again."""
        message = self.message
        if self.phase == "begins" or isinstance(message, Health):
            return message.id
        return f"{message.id}-{message.revision}"


class Failed(Exception):
    """The receiver cannot take anything now. The text is safe to log."""

    def __init__(self, cause: str, asked_pause: float = 0) -> None:
        super().__init__(cause)
        self.asked_pause = asked_pause


class Refused(Failed):
    """The receiver answered, and the fault may lie with this one notice."""


class Sender(Protocol):
    async def send(self, notice: Notice) -> None:
        """Returns once the receiver has it."""

    async def close(self) -> None: ...
