"""Names of sources and alarms."""

import unicodedata

MAX_NAME_LENGTH = 256
MAX_SOURCES = 1_000_000
MAX_ALARM_TYPES = 100_000


def tidy(name: str) -> str:
    """One spelling for names that look the same: no padding, and accents composed."""
    return unicodedata.normalize("NFC", name.replace("\0", "").strip())


def fault_in(name: str, role: str) -> str | None:
    """Why a tidied name cannot be used, if it cannot."""
    if not name:
        return f"no {role}"
    if len(name) > MAX_NAME_LENGTH:
        return f"{role} name of more than {MAX_NAME_LENGTH} characters"
    return None
