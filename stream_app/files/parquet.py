"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from stream_app.errors import InputError
from stream_app.files.limits import MAX_NESTING, check_expansion, check_width
from stream_app.files.numbers import typed_decimal_mark
from stream_app.files.table import SAMPLE_ROWS, FieldPath, column_names, sample_of

_BLOCK_ROWS = 1 << 16
_ROW_BYTES = 8  # what a row counts as unpacked, however little its columns take


class ParquetTable:
    """Structs are spread over columns; lists and maps are left out."""

    form, misshape = "Parquet", ""

    def __init__(self, path: Path, name: str) -> None:
        self._path, self.name, self.stem = path, name, path.stem
        self.misshapen: list[tuple[int, str]] = []
        self._size = path.stat().st_size
        with self._explaining_errors(), pq.ParquetFile(path) as file:
            self._metadata = metadata = file.metadata
            self._fields = list(self._leaves(file.schema_arrow, ()))
            check_width(name, metadata.num_columns)
            if not self._fields:
                raise InputError(f"{name} is empty: it has no column of text, numbers or times.")
            groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
            cells = sum(group.num_rows for group in groups) * max(metadata.num_columns, _ROW_BYTES)
            check_expansion(name, self._size, max(cells, sum(group.total_byte_size for group in groups)))
            self.columns = [name * (not name.startswith("__index_level_")) for name in column_names(self._fields)]
            self.sample = sample_of(self._blocks(range(len(self._fields)), SAMPLE_ROWS))
        self.decimal = typed_decimal_mark(self.sample)

    def blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        rows = 0
        for block in self._blocks(columns, _BLOCK_ROWS):
            rows += len(block[0])
            yield block, rows / self._metadata.num_rows

    def locate(self, records: Sequence[int]) -> list[str]:
        return [f"row {record + 1}" for record in records]

    def _blocks(self, columns: Sequence[int], rows: int) -> Iterator[list[pa.Array]]:
        fields, unpacked = [self._fields[column] for column in columns], 0
        # Text is read in its coded form, so that its full size is known before memory is taken for it.
        every = range(self._metadata.num_columns)
        with self._explaining_errors(), pq.ParquetFile(self._path, read_dictionary=every) as file:
            for group in range(file.num_row_groups if fields else 0):
                for batch in file.iter_batches(rows, [group], sorted({field[0] for field in fields})):
                    block = [pc.struct_field(batch[top], inner) if inner else batch[top] for top, *inner in fields]
                    unpacked += sum(map(_text_bytes, block))
                    check_expansion(self.name, self._size, unpacked)
                    yield [_plain(column) for column in block]

    def _leaves(self, fields: Sequence[pa.Field], above: FieldPath) -> Iterator[FieldPath]:
        if len(above) >= MAX_NESTING:
            raise InputError(f"{self.name} nests more than {MAX_NESTING} deep, which is the limit.")
        for field in fields:
            if pa.types.is_struct(field.type):
                yield from self._leaves(field.type, (*above, field.name))
            elif not pa.types.is_nested(field.type) and not isinstance(field.type, pa.BaseExtensionType):
                yield (*above, field.name)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyError, UnicodeError, pa.ArrowException) as error:
            raise InputError(f"Cannot read {self.name} as Parquet ({str(error)[:200]}). Export it again.") from None


def _text_bytes(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type) or pa.types.is_primitive(column.type.value_type):
        return 0
    return int(pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0)


def _plain(column: pa.Array) -> pa.Array:
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if is_number or pa.types.is_boolean(column.type) or pa.types.is_timestamp(column.type):
        return column
    if pa.types.is_decimal(column.type):
        return column.cast(pa.float64())
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:  # some writers store text as bytes; other bytes are of no use here
        return pa.nulls(len(column), pa.string())
