"""A program that writes a workbook's visible sheets as 0.csv, 1.csv ... and prints their names as JSON.

The library holds a sheet as a full grid, with a copy of a shared text in each cell. So a small file can ask for any
amount of memory, and failing to get it ends the process. Hence a process of its own, with a limit.
"""

import contextlib
import csv
import json
import sys
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def write_sheets(path: Path, folder: Path, max_cells: int) -> list[str]:
    with path.open("rb") as stream:
        workbook = CalamineWorkbook.from_filelike(stream)
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    for number, name in enumerate(names):
        sheet = workbook.get_sheet_by_name(name)
        max_cells -= sheet.height * sheet.width
        if max_cells < 0:
            raise MemoryError
        with (folder / f"{number}.csv").open("w", encoding="utf-8", newline="") as text:
            csv.writer(text).writerows(map(_cell, row) for row in (sheet.iter_rows() if sheet.height else ()))
    return names


def _cell(value: object) -> object:
    """A row stays on one line, so that lines count as rows do; and a code stays 11, not 11.0."""
    if isinstance(value, str):
        return value.replace("\r", "").replace("\n", " ")
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e19 else value


def main(path: str, folder: str, max_cells: str, max_memory: str) -> None:
    with contextlib.suppress(ImportError, ValueError):  # not every system can limit memory
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (int(max_memory), int(max_memory)))
    print(json.dumps(write_sheets(Path(path), Path(folder), int(max_cells))))


if __name__ == "__main__":
    main(*sys.argv[1:])
