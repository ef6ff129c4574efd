"""How much a file may ask of the reader. Past these, it is refused before it has taken much time or memory."""

from stream_app.errors import InputError

MAX_LINE_BYTES = 1 << 20
MAX_TITLE_LINES = 100
MAX_COLUMNS = 20_000
MAX_FILES = 10_000  # in one folder or archive
MAX_MISSHAPEN_ROWS = 100_000
MAX_NESTING = 8
MAX_JSON_FIELDS = 2_000
MAX_JSON_DOCUMENT_BYTES = 128 << 20
MAX_SHEET_CELLS = 50_000_000
MAX_WORKBOOK_MEMORY = 3 << 30
MAX_EXPANSION = 200  # logs pack to between a fifth and a fiftieth
FREE_EXPANSION_BYTES = 32 << 20


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > FREE_EXPANSION_BYTES + MAX_EXPANSION * packed:
        raise InputError(
            f"{name} unpacks to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If it is a real export, give it as plain CSV."
        )


def check_blank_cells(name: str, size: int, cells: int) -> None:
    """An empty line takes one byte, but is read as a whole row."""
    if cells > FREE_EXPANSION_BYTES + 2 * size:
        raise InputError(f"{name} is mostly empty lines. Remove them.")


def check_width(name: str, columns: int, limit: int = MAX_COLUMNS) -> None:
    if columns > limit:
        raise InputError(f"{name} has more than {limit:,} columns, which is the limit. Export fewer.")


def check_misshapen(name: str, rows: int) -> None:
    if rows > MAX_MISSHAPEN_ROWS:
        raise InputError(
            f"{name} has more than {MAX_MISSHAPEN_ROWS:,} lines that are not shaped as its rows are, "
            "which is the limit. Export it again, as one table."
        )
