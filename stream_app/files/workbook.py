"""Workbooks of Excel and LibreOffice, each sheet read as delimited text is."""

import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from stream_app.errors import InputError, shorten
from stream_app.files.delimited import DelimitedFile
from stream_app.files.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_MEMORY
from stream_app.files.numbers import typed_decimal_mark
from stream_app.files.options import Names, listed
from stream_app.files.text import TextFile
from stream_app.files.unpacking import check_room


class Sheet(DelimitedFile):
    def __init__(self, text: TextFile, count_roles: Callable[[list[str]], int]) -> None:
        super().__init__(text, count_roles, separators=",")
        self.form = f"workbook, header in row {self._header_lines}"
        self.decimal = typed_decimal_mark(self.sample)

    def locate(self, records: Sequence[int]) -> list[str]:
        return [f"row {self._header_lines + record + 1}" for record in records]


def sheets_of(
    path: Path, name: str, chosen: Names, count_roles: Callable[[list[str]], int], folder: Path
) -> list[Sheet]:
    """Those chosen; else those with the header that fits best, as a long log goes on over several sheets."""
    titles = _write_sheets(path, name, folder)
    wanted = {title.casefold() for title in listed(chosen, titles)}
    if unknown := wanted - {title.casefold() for title in titles}:
        raise InputError(f"{name} has no sheet {shorten(min(unknown))}. Sheets found: {_list(titles)}.")
    sheets = {}
    for number, title in enumerate(titles):
        text = TextFile.at(folder / f"{number}.csv", f"{name}, sheet {shorten(title)}", "utf-8")
        if text.head.strip(',\r\n" ') and (not wanted or title.casefold() in wanted):
            sheets[title] = Sheet(text, count_roles)
    if not sheets:
        raise InputError(f"{name} is empty. A table has a header, then its rows.")
    if not wanted:
        fit = {title: (count_roles(sheet.columns), bool(sheet.sample)) for title, sheet in sheets.items()}
        best = max(fit.values())
        sheets = {title: sheet for title, sheet in sheets.items() if fit[title] == best}
        if len({frozenset(filter(None, sheet.columns)) for sheet in sheets.values()}) > 1:
            raise InputError(f"{name} has tables of several kinds, in {_list(list(sheets))}. Choose with --sheet.")
    return list(sheets.values())


def _write_sheets(path: Path, name: str, folder: Path) -> list[str]:
    folder.mkdir()
    program = Path(__file__).with_name("sheet_writer.py")
    arguments = (program, path, folder, MAX_SHEET_CELLS, MAX_WORKBOOK_MEMORY)
    done = subprocess.run([sys.executable, "-P", *map(str, arguments)], stdin=subprocess.DEVNULL, capture_output=True)
    if not done.returncode:
        return list(json.loads(done.stdout))
    complaint = done.stderr.decode(errors="replace").strip()
    check_room(name, complaint)
    if any(sign in complaint for sign in ("MemoryError", "memory allocation", "Cell limit")):
        raise InputError(
            f"{name} is too large: the limit is {MAX_SHEET_CELLS:,} cells, with the empty ones between, "
            f"and {MAX_WORKBOOK_MEMORY >> 30} GiB. Delete stray cells far from the table, or save it as CSV."
        )
    cause = shorten(complaint.rpartition("\n")[2], 120)
    raise InputError(f"Cannot read {name} as a workbook ({cause}). Save it again, without a password.")


def _list(titles: list[str]) -> str:
    return ", ".join(map(shorten, titles[:20]))
