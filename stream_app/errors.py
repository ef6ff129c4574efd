"""The one error that users are meant to see."""


class InputError(ValueError):
    """Input or settings that cannot be used. The message names the cause and the cure."""


def shorten(text: str, limit: int = 60) -> str:
    """Users' text for a message: quoted, on one line, and of bounded length."""
    return repr(text if len(text) <= limit else text[:limit] + "...")
