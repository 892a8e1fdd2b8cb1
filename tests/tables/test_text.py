import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.errors import InvalidRequest, Refusal, TooLarge
from tests.tables.reading import data, read

LONG = "\n".join(str(n % 7) for n in range(500))

AS_PEOPLE_SAVE_THEM = {
    "no header": "1.5\n2.5\n1234\n",
    "no last newline": "x\n1.5\n2.5\n1234",
    "CRLF": "x\r\n1.5\r\n2.5\r\n1234\r\n",
    "CR": "x\r1.5\r2.5\r1234\r",
    "semicolons": "x;town\n1,5;a\n2,5;b\n1234;c\n",
    "semicolons and points": "x;town\n1.5;a\n2.5;b\n1234;c\n",
    "semicolons, no header": "1,5;a\n2,5;b\n1234;c\n",
    "thousands points": "x;town\n1,5;a\n2,5;b\n1.234;c\n",
    "thousands spaces": "x;town\n1,5;a\n2,5;b\n1\u00a0234;c\n",
    "thousands apostrophes": "x;town\n1.5;a\n2.5;b\n1'234;c\n",
    "tabs": "town\tx\na, b\t1,5\nc, d\t2,5\ne, f\t1234\n",
    "pipes": "town|x\na|1.5\nb|2.5\nc|1234\n",
    "one column of decimal commas": "x\n1,5\n2,5\n1234,0\n",
    "decimal commas, no header": "1,5\n2,5\n1234\n",
    "quoted decimal commas": 'town,x\na,"1,5"\nb,"2,5"\nc,1234\n',
    "quoted thousands": 'town,x\na,1.5\nb,2.5\nc,"1,234"\n',
    "spaces around quotes": 'town, x\n"a, b" , 1.5\n"c", 2.5\nd, "1,234.0" \n',
    "inch marks": 'part,x\n5" pipe,1.5\n6" pipe,2.5\nbolt,1234\n',
    "newline in a cell": 'note,x\n"a\nb",1.5\nc,2.5\nd,1234\n',
    "title": "Results\nname,x\na,1.5\nb,2.5\nc,1234\n",
    "padded title": "Results,\n,\nname,x\na,1.5\nb,2.5\n\nc,1234\n,\n",
    "title with a comma": "Results, spring\n\nname;x\na;1,5\nb;2,5\nc;1234\n",
    "title of one column": "Term results\nx\n1.5\n2.5\n1234\n",
    "title and a gap": "Results\n\nx\n1.5\n2.5\n1234\n",
    "title, no header": "Results\na,1.5\nb,2.5\nc,1234\n",
    "comments": "# Exported 2024-01-02\n# by, me\nname,x\na,1.5\nb,2.5\nc,1234\n",
    "separator line": "sep=;\nname;x\na;1,5\nb;2,5\nc;1234\n",
    "trailing separators": "name,x\na,1.5,\nb,2.5,\nc,1234,\n",
    "dates beside": "2024-01-01,1.5\n2024-01-02,2.5\n2024-01-03,1234\n",
    "header like zlib": "x^2\n1.5\n2.5\n1234\n",
    "header like Parquet": "PAR1\n1.5\n2.5\n1234\n",
    "one line": "1.5, 2.5, 1234\n",
    "one line that ends in a comma": "1.5, 2.5, 1.234E3,",
    "one line of decimal commas": "1,5; 2,5; 1234",
    "one line of decimal commas and spaces": "1,5 2,5 1234",
    "a list in brackets": "[\n  1.5,\n  2.5,\n  1234\n]\n",
    "a vector of R": "c(1.5, 2.5, 1234)",
    "one line with uneven spaces": "1.5  2.5   1234\n",
    "one column of thousands spaces": "x\n1,5\n2,5\n1 234\n",
    "Markdown": "| name | x |\n|---|---:|\n| a | 1.5 |\n| b | 2.5 |\n| c | 1234 |\n",
    "a long cell": f"note,x\n{'a' * 2_000_000},1.5\nb,2.5\nc,1234\n",
    "a long cell, untidy": f'note,x\n"{"a" * 200_000}" ,1.5\nb,2.5\nc,1234\n',
    "exponents": "x\n15E-1\n+2.5\n1.234e3\n",
}


@pytest.mark.parametrize("text", AS_PEOPLE_SAVE_THEM.values(), ids=AS_PEOPLE_SAVE_THEM)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    selection = read(text)
    assert selection.fields["data"].tolist() == [1.5, 2.5, 1234]
    assert selection.warnings == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Größe", "°C", "€", "µ"])
def test_encodings(encoding, name):
    fields = read(f"{name};g\n1,5;Å\n2;Ö\n".encode(encoding), f"data={name}&groups=G").fields
    assert fields["data"].tolist() == [1.5, 2]
    assert fields["groups"].labels == ["Å", "Ö"]


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("hours\n1450.5\n−3.5\n", "", [1450.5, -3.5]),
        ("x\n1.234\n2.345\n", "", [1.234, 2.345]),
        ('x\n"1,200"\n950\n', "", [1200, 950]),
        ('x\n"1,234,567"\n"2,000"\n', "", [1234567, 2000]),
        ("x;y\n1,234;0,5\n2,345;7\n", "data=x", [1.234, 2.345]),
        ("x;y\n1.234;0,5\n2.345;7\n", "data=x", [1234, 2345]),
        (f"x\n{LONG}\n1,5\n", "", [n % 7 for n in range(500)] + [1.5]),
        ("a b\n1 20\n3 40\n", "data=b", [20, 40]),
        ("1,20\n3,40\n", "data=2", [20, 40]),
        ("1\n2\n3\n", "data=1", [1, 2, 3]),
        ("1,\n2,3\n4,5\n", "data=1", [1, 2, 4]),
        ("Exported,2024\nSite,7\nid,Body  Mass \n1,20\n3,40\n", "data=body mass", [20, 40]),
        ("Year,2024\n\nname,x\na,1\nb,2\n", "data=x", [1, 2]),
        ("land,2019,2020\na,1,2\nb,3,4\n", "data=2020", [2, 4]),
        ("x,X\n1,2\n3,4\n", "data=X", [2, 4]),
        ('"a,b",c\n1,2\n3,4\n', "data=a,b", [1, 3]),
        ("rating,x\naverage,1\ngood,2\naverage,4\n", "", [1, 2, 4]),
        ("x\n1 200\n2 300\n4 500\n", "data=x", [1200, 2300, 4500]),
        ("1,5\n" + "2,1.5\n" * 10, "data=2", [5] + [1.5] * 10),
        ("x\n–1.5\n2\n", "", [-1.5, 2]),
        ("x\n12.345\n67.891\n100\n", "", [12.345, 67.891, 100]),
        ("g,x\nm,1\nn,2\n", "", [1, 2]),
        ("g,x\nIron total,1\nZinc,2\n", "", [1, 2]),
        ("TRUE\nFALSE\nFALSE\n", "", [1, 0, 0]),
        ("ok\nyes\n0\n", "", [1, 0]),
        ("ok\nTRUE\nfalse\nyes\n", "", [1, 0, 1]),
    ],
)
def test_readings(text, query, expected):
    assert data(text, query) == expected


@pytest.mark.parametrize(
    ("text", "query", "place", "remedy", "expected"),
    [
        ("x\n1,234\n2,345\n", "", "Row 2, column 'x'", "decimal=comma", [1.234, 2.345]),
        ('x\n"1,234"\n"2,345"\n', "", "Row 2, column 'x'", "decimal=point", [1234, 2345]),
        ("g;x\na;1.234\nb;2.345\n", "", "Row 2, column 'x'", "decimal=comma", [1234, 2345]),
        ("x\n950\n1.200\n", "", "Row 3, column 'x'", "decimal=comma", [950, 1200]),
        ("1,5\n2,5\n", "", "'column_1', 'column_2'", "separator=none", [1.5, 2.5]),
        ("g,x\na,1\nb,2\nTotal,3\n", "", "Row 4, column 'g'", "totals=skip", [1, 2]),
        ("g,x\na,1\nTotal,1\nb,2\n", "", "Row 3, column 'g'", "totals=keep", [1, 1, 2]),
        ("g,x\na,1\nb,3\nMean,2\nSD,1\n", "", "Row 4, column 'g'", "totals=skip", [1, 3]),
        ("x\n1\n2\n3\n4\n5\n15\n", "", "Row 7, column 'x'", "totals=skip", [1, 2, 3, 4, 5]),
        ("id,x\n1,1\n2,2\n3,4\nTotal,7\n", "data=x", "Row 5", "data=x&totals=skip", [1, 2, 4]),
        ("id,x\n1,1\n2,2\n3,6\nMean,3\n", "data=x", "Row 5", "data=x&totals=skip", [1, 2, 6]),
        ("g,x\na,1\na Total,1\nb,2\nb Total,2\nTotal,3\n", "", "Row 3", "totals=skip", [1, 2]),
        ("g,x\na,1\nb,3\nMean,2\nStd. Dev.,1\nN,2\nBy me\n", "", "Row 4", "totals=skip", [1, 3]),
        ("x\n1.201\n2.351\n950\n", "", "Row 2, column 'x'", "decimal=comma", [1201, 2351, 950]),
        ("Mass, kg\n1,5\n2,5\n", "", "'Mass', 'kg'", "separator=none", [1.5, 2.5]),
        ("a,?\nb,2\nc,1\n", "data=2", "Row 1, column 'column_2'", "skip_rows=1", [2, 1]),
        ("g,5,9\n" + "a,1.5,2.5\n" * 10, "data=2", "Row 1", "data=2&header_row=1", [1.5] * 10),
        ("x,x\n1,2\n3,4\n", "data=x", "column_1, column_2", "data=column_2", [2, 4]),
        ("2020\n1.5\n2.5\n", "", "Row 1, column 1", "header_row=1", [1.5, 2.5]),
        ("0\n" + "1.5\n" * 12, "", "Row 1, column 1", "header_row=1", [1.5] * 12),
        ("g,x\n,kg\na,1\nb,2\n", "data=x", "Row 2, column 'x'", "data=x&skip_rows=2", [1, 2]),
        ("<5\n6\n7\n", "", "Row 1, column 'column_1'", "skip_rows=1", [6, 7]),
    ],
)
def test_a_doubt_is_refused_with_its_place_and_the_option_that_settles_it(
    text, query, place, remedy, expected
):
    with pytest.raises(InvalidRequest) as refusal:
        read(text, query)
    assert place in refusal.value.detail
    option = remedy.split("&")[-1].split("=")[0]
    assert option in refusal.value.detail or refusal.value.faults[0].pointer == f"/{option}"
    assert data(text, remedy) == expected


@pytest.mark.parametrize(
    ("text", "query", "cause"),
    [
        ("", "", "no data"),
        ("x\n", "", "no data"),
        ("12,15,9,0,14,22,x", "", "after entry 6"),
        ("12 15 9 0 14 22 x", "", "after entry 6"),
        ("x,y\n1,\n,2\n", "data=x&weights=y", "No row"),
        ("x\n1\n\n2\nabc\n3\n", "", "Row 5, column 'x'"),
        ("x\nabc\n1\n2\n3\n", "", "Row 2, column 'x'"),
        ("x;g\n1.5;a\n2,5;b\n", "", "Row 3, column 'x'"),
        ("id,price\n1,$5\n2,$6\n", "", "'id', 'price'"),
        ("g,x\na,1,5\nb,2,5\n", "data=x", "Row 2 has more cells"),
        (f"x,y\n{LONG.replace(chr(10), ',1' + chr(10))},1\n1,2,3\n", "data=x", "Row 502 has more"),
        ('g,x\na,1\n"b,2\nc,3\n', "", "Row 3 has a quote"),
        ("12, 15,18, 20", "", "several numeric columns"),
        ("x,y\n1,2\n3,4\n5,6\n7,8\n\nx,y,z\n5,6,a\n", "data=x", "Row 7 has more cells"),
        ('{"data": [1, 2, 3]}', "", "is JSON"),
        ("x\n5%\n6%\n", "", "percentages"),
        ("x,e\n1,yes\n2,dead\n", "data=x&event=e", "Row 3, column 'e', is not 0 or 1"),
        ("x\n1\n", "data=y", "Its columns are 'x'"),
        ("x,20\n1,2\n", "data=x&trials=20", "both a number and a column"),
        ("x\n1\n\0\n", "", "not text"),
    ],
)
def test_refusals_name_the_cause(text, query, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read(text, query)


def test_gaps_are_counted_except_where_they_mean_no_bound():
    selection = read("x,hi,other\n1,2,\nNA,3,1\n\n4,,1\n,5,1\n6,inf,1\n", "data=x&upper=hi")
    assert selection.fields["data"].tolist() == [1, 4, 6]
    np.testing.assert_array_equal(selection.fields["upper"], [2, np.nan, np.nan])
    [warning] = selection.warnings
    assert warning["count"] == 2
    assert "rows 3, 6" in warning["detail"]


@pytest.mark.parametrize("text", ["a,\nb,2\nc,1\n", "NA, 2, 1"])
def test_a_gap_in_the_first_row_is_counted_where_there_is_no_header(text):
    selection = read(text)
    assert selection.fields["data"].tolist() == [2, 1]
    assert "(row 1)" in selection.warnings[0]["detail"]


def test_a_header_that_holds_a_number_is_reported():
    assert "header_row=0" in read("x1,1.5\n2,2.5\n3,3.5\n", "data=2").warnings[0]["detail"]
    assert read("id,2019\n2,2.5\n3,3.5\n", "data=2").warnings == []


def test_labels_stay_text():
    groups = read("g,x\n007,1\n7,2\n 007 ,3\n7.0,4\nNone,5\n", "groups=g").fields["groups"]
    assert groups.labels == ["007", "7", "7.0", "None"]
    assert groups.positions.tolist() == [0, 1, 0, 2, 3]


def test_a_header_above_labels_is_reported_unless_it_is_certain():
    assert "header_row=0" in read("colour\nred\nblue\n", "", "label").warnings[0]["detail"]
    assert read("colour\nred\nblue\n", "data=colour", "label").warnings == []
    assert data("red\nblue\nred\n", "", "label") == ["red", "blue", "red"]
    assert data("text\nto be\nor not\n", "data=text", "tokens") == [["to", "be"], ["or", "not"]]


def test_a_small_file_cannot_ask_for_a_huge_grid():
    with pytest.raises(TooLarge, match="cells"):
        read(("," * 1500 + "\n") * 3 + "\n" * 100_000)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    cents=st.lists(st.integers(-(10**9), 10**9), min_size=2, max_size=5),
    separator=st.sampled_from(",;\t"),
    decimal_comma=st.booleans(),
    thousands=st.sampled_from(["", ","]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], [["Report 2024"]], [["Sales, by town"], []]]),
    label=st.sampled_from([None, "a", "b, c", "d;e", 'f"g']),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_combination_of_habits_gives_the_same_numbers(
    cents, separator, decimal_comma, thousands, quoting, ending, title, label, encoding
):
    cells = [f"{amount / 100:{thousands}.2f}" for amount in cents]
    if decimal_comma:
        cells = [cell.translate(str.maketrans(".,", ",.")) for cell in cells]
    rows = [["name", "Höhe"], *([label, cell] for cell in cells)]
    rows = [row[label is None :] for row in rows]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows(title + rows)
    assert data(text.getvalue().encode(encoding), "data=HÖHE") == [c / 100 for c in cents]


PIECES = [*'0123,,;;\t\n\n\n\r"" .-|#e', "x", "NA", "1,234", "2020", "Total", "sep=;", "é", "inf"]
OPTIONS = ["", "data=x", "data=2", "header_row=2", "header_row=0", "decimal=comma", "groups=1"]


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from(OPTIONS))
def test_any_text_is_read_or_refused(text, query):
    try:
        selection = read(text, query)
    except Refusal as refusal:
        outcome = refusal.detail
    else:
        outcome = selection.used
    assert len(outcome)
