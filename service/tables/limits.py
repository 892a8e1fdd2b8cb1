"""Bounds on a file's unpacked size, checked before it is unpacked."""

import io
import re
import zipfile
from typing import Any

import numpy as np

from service.errors import TooLarge

MOST_ROWS = 20_000_000
MOST_COLUMNS = 2_000
MOST_CELLS = 64_000_000
MOST_UNPACKED_BYTES = 1 << 30

ZSTD_MAGIC, LZ4_MAGIC = 0xFD2FB528, 0x184D2204
_HAS_CONTENT = rb'"[^>/]*+>'  # A blank cell that is only styled closes its own tag.


def check_shape(rows: int, columns: int) -> None:
    for count, most, noun in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > most:
            raise TooLarge(f"The file has more than {most:,} {noun}. Send only those to be fitted.")


def check_unpacked(size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise TooLarge(
            f"The file unpacks to more than {MOST_UNPACKED_BYTES:,} bytes. "
            "Send only the rows and columns to be fitted."
        )


def check_workbook(content: bytes) -> None:
    """The reader holds each sheet's whole rectangle, and a copy of each use of a shared string."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_unpacked(sum(member.file_size for member in archive.infolist()))
    parts = {name: archive.read(name) for name in archive.namelist() if name.endswith(".xml")}
    lengths = np.array(list(map(len, parts.pop("xl/sharedStrings.xml", b"").split(b"</si>"))))
    for part in parts.values():
        letters = set(re.findall(rb' r="([A-Z]+)\d+' + _HAS_CONTENT, part))
        rows = set(re.findall(rb' r="[A-Z]+(\d{1,9})' + _HAS_CONTENT, part))
        columns = max(map(_column_number, letters), default=0)
        check_shape(max(map(int, rows), default=0), columns)
        uses = np.array(re.findall(rb't="s"[^>]*><v>(\d{1,9})', part), dtype=int)
        check_unpacked(lengths.take(uses, mode="clip").sum())


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[:4][::-1]))


def check_arrow(content: bytes) -> None:
    """A compressed Arrow buffer is 8-byte aligned: its unpacked length, then a codec's frame."""
    words = np.frombuffer(content, "<i8", len(content) // 8)
    marks = words[1:].astype(np.uint32)
    lengths = words[:-1][(marks == ZSTD_MAGIC) | (marks == LZ4_MAGIC)]
    # Plain data can spell a magic number by chance, but hardly after a credible length.
    check_unpacked(int(lengths[(lengths > 0) & (lengths < len(content) << 16)].sum()))


def check_parquet(content: bytes) -> None:
    """Polars does not expose the footer's row_groups (field 4) and total_byte_size (field 2)."""
    length = int.from_bytes(content[-8:-4], "little")
    footer = _Thrift(content[-8 - length : -8]).struct()
    check_unpacked(sum(row_group[2] for row_group in footer[4]))


class _Thrift:
    """Reads structs, lists and integers in Thrift's compact protocol, and passes over the rest."""

    TRUE, FALSE, BYTE, DOUBLE, BINARY, LIST, STRUCT = 1, 2, 3, 7, 8, 9, 12

    def __init__(self, content: bytes) -> None:
        self.stream = io.BytesIO(content)

    def struct(self) -> dict[int, Any]:
        fields, number = {}, 0
        while head := self.stream.read(1)[0]:
            step, kind = divmod(head, 16)
            number = number + step if step else self.unsigned() // 2
            fields[number] = None if kind in (self.TRUE, self.FALSE) else self.value(kind)
        return fields

    def value(self, kind: int) -> Any:
        match kind:
            case self.STRUCT:
                return self.struct()
            case self.LIST:
                count, kind = divmod(self.stream.read(1)[0], 16)
                return [self.value(kind) for _ in range(count if count < 15 else self.unsigned())]
            case self.BINARY:
                return self.stream.read(self.unsigned())
            case self.TRUE | self.FALSE | self.BYTE | self.DOUBLE:
                return self.stream.read(8 if kind == self.DOUBLE else 1)[0]
        return self.unsigned() // 2  # zigzag coding, of a size that is never negative

    def unsigned(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self.stream.read(1)[0]
            number |= (byte & 127) << shift
            if byte < 128:
                break
        return number
