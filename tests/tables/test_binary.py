import datetime
import io
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from service.errors import InvalidRequest, TooLarge
from service.tables import limits
from tests.tables.reading import data, read

FRAME = pl.DataFrame({"Line": ["007", "7", "007", "7"], "x": [1e-12, 1 / 3, None, 1.234]})
WRITERS = {
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
    "arrow stream": pl.DataFrame.write_ipc_stream,
    "zstd arrow": lambda frame, out: frame.write_ipc(out, compression="zstd"),
    "lz4 arrow": lambda frame, out: frame.write_ipc_stream(out, compression="lz4"),
    "excel": pl.DataFrame.write_excel,
}


def saved(frame, kind):
    out = io.BytesIO()
    WRITERS[kind](frame, out)
    return out.getvalue()


def workbook(**sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return out.getvalue()


@pytest.mark.parametrize("kind", WRITERS)
def test_every_digit_label_and_gap_survives(kind):
    selection = read(saved(FRAME, kind), "groups=line")
    assert selection.fields["data"].tolist() == [1e-12, 1 / 3, 1.234]
    assert selection.fields["groups"].labels == ["007", "7"]
    assert selection.warnings[0]["count"] == 1


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_that_is_cut_short_is_refused(kind):
    content = saved(FRAME, kind)
    with pytest.raises(InvalidRequest):
        read(content[: len(content) // 2], "data=x")


@pytest.mark.parametrize("kind", ["parquet", "zstd arrow", "lz4 arrow", "excel"])
def test_compressed_files_are_bounded_by_their_unpacked_size(kind, monkeypatch):
    frame = pl.DataFrame({"x": np.arange(20.0), "note": [f"{n}" + "a" * 30_000 for n in range(20)]})
    content = saved(frame, kind)
    assert len(content) < 50_000
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 500_000)
    with pytest.raises(TooLarge, match="unpacks"):
        read(content, "data=x")


@pytest.mark.parametrize("kind", ["parquet", "excel"])
def test_a_repeated_string_counts_each_time(kind, monkeypatch):
    content = saved(pl.DataFrame({"x": np.arange(50.0), "g": ["a" * 30_000] * 50}), kind)
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 500_000)
    with pytest.raises(TooLarge, match="unpacks"):
        read(content, "data=x&groups=g")


def test_a_sheet_is_bounded_by_its_rectangle():
    with pytest.raises(TooLarge, match="cells"):
        read(workbook(far={0: [1], 1_000_000: [None] * 1500 + [1]}))


def test_rows_in_a_sheet_keep_their_numbers():
    content = workbook(marks=[[], ["Term results"], [], [None, "x"], [None, 1], [None, "?"]])
    with pytest.raises(InvalidRequest, match="Row 6, column 'x'"):
        read(content)


def test_several_sheets_need_a_choice_unless_the_others_are_notes():
    first, second = [["x"], [1], [2]], [["x"], [3], [4]]
    assert data(workbook(a=first, notes=[["Read me"]], empty=[])) == [1, 2]
    with pytest.raises(InvalidRequest, match=r"'a', 'b'.*sheet="):
        read(workbook(a=first, b=second))
    assert data(workbook(a=first, b=second), "sheet=B") == [3, 4]


def test_a_true_number_is_never_taken_for_thousands():
    with pytest.raises(InvalidRequest, match="Row 2"):
        read(workbook(a=[["x"], [1.234], ["2,5"]]))


def test_types_that_are_not_numbers_are_refused():
    content = saved(pl.DataFrame({"day": [datetime.date(2024, 1, 2)], "ok": [True]}), "parquet")
    with pytest.raises(InvalidRequest, match="of type Date"):
        read(content, "data=day")
    assert read(content, "data=ok&groups=day").fields["groups"].labels == ["2024-01-02"]


def test_a_zip_that_is_no_workbook_is_refused():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("data.csv", "1\n2\n")
    with pytest.raises(InvalidRequest, match="cannot be read"):
        read(out.getvalue())


def test_a_sheet_with_dates_and_styled_blanks_reads_like_its_csv():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["day", datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)])
        sheet.write_column(0, 1, ["x", 1.5, 2.5])
        sheet.write_blank(1_048_575, 16_383, None, book.add_format({"bold": True}))
    fields = read(out.getvalue(), "groups=day").fields
    assert fields["data"].tolist() == [1.5, 2.5]
    assert fields["groups"].labels == ["2024-01-01", "2024-01-02"]
