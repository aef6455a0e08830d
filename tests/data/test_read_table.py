"""A table gives the same result however it was saved, or a message that names the cause."""

import csv
import datetime
import io
import re
import warnings

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coursekit as ck

SPANISH = pd.DataFrame(
    {
        "presión media": [120.5, np.nan, 98.25],
        "año": [2007, 2008, 2009],
        "diagnóstico": ["sí", "no", "sí"],
    }
)
RUSSIAN = pd.DataFrame(
    {
        "давление": [120.5, np.nan, 98.25],
        "возраст, лет": [61, 45, 70],
        "диагноз": ["болен", "здоров", "болен"],
    }
)


@pytest.fixture
def read(tmp_path):
    def read(content, /, **options):
        (tmp_path / "t.csv").write_bytes(content.encode())
        return ck.read_table(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize("name", ["heart_cleveland", "wdbc", "glass", "penguins"])
def test_bundled_sets_survive_a_spreadsheet(name, read, tmp_path):
    table = ck.load(name)
    table.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    forms = read(table.to_csv(index=False)), read(table.to_csv(index=False, sep=";", decimal=","))
    for form in *forms, ck.read_table(tmp_path / "t.xlsx"):
        pd.testing.assert_frame_equal(form, table)


@settings(max_examples=150)
@given(
    source=st.sampled_from([(SPANISH, "cp1252"), (RUSSIAN, "cp1251")]),
    encoding=st.sampled_from(["windows", "utf-8", "utf-8-sig", "utf-16"]),
    separator=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    missing=st.sampled_from(["", "NA", "n/a", "-", "#N/A", "?"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quirks=st.sets(st.sampled_from(["title", "blank rows", "blank column", "spaces"])),
)
def test_any_mix_of_habits_gives_the_clean_table(
    tmp_path_factory, source, encoding, separator, decimal, missing, newline, quirks
):
    table, windows = source
    rows = list(csv.reader(io.StringIO(table.to_csv(index=False, decimal=decimal, na_rep=missing))))
    if "spaces" in quirks:
        rows = [[f" {cell}\xa0" for cell in row] for row in rows]
    if "blank column" in quirks:
        rows = [["", row[0], "", *row[1:], ""] for row in rows]
    if "blank rows" in quirks:
        rows = [[], *rows[:2], [""] * len(rows[0]), *rows[2:], []]
    if "title" in quirks:
        rows = [["Pilot study 2026"], *rows]
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "habits.csv"
    csv.writer(text, delimiter=separator, lineterminator=newline).writerows(rows)
    path.write_bytes(text.getvalue().encode(windows if encoding == "windows" else encoding))
    try:
        found = ck.read_table(path)
    except ValueError as problem:
        assert encoding == "windows" and "encoding='cp1252'" in str(problem)
        found = ck.read_table(path, encoding=windows)
    pd.testing.assert_frame_equal(found, table)


@pytest.mark.filterwarnings("ignore:In 'x'")
@pytest.mark.parametrize(
    ("text", "message", "option", "expected"),
    [
        (
            "x,y\n1.5,a\n\n<0.5,b\n2,a",
            "'<0.5' in row 4.*missing=",
            {"missing": ["<0.5"]},
            [1.5, np.nan, 2],
        ),
        ("x,y\n1,a\n2,b\n3a,a", "'3a' in row 4.*text=", {"text": ["x"]}, ["1", "2", "3a"]),
        ("x;y\n1.234;a\n2.500;b", "thousands.*decimal=", {"decimal": ","}, [1234, 2500]),
        (
            "x,y\n01/02/2024,a\n03/04/2024,b",
            "day_first=",
            {"day_first": True},
            pd.to_datetime(["2024-02-01", "2024-04-03"]),
        ),
        ("x,y\nAA,1\nAa,2\naa,3", "differ only in case.*text=", {"text": "x"}, ["AA", "Aa", "aa"]),
        ("x,y\nM,1\nm,2\nM,3", "only in case.*merge=", {"merge": "x"}, ["M"] * 3),
        ("x,y\nSí,1\nSi,2\nSí,3", "accents.*merge=", {"merge": "x"}, ["Sí"] * 3),
        ("x,y\nEU,1\nNA,2\nAS,3", "'NA' in row 3.*text=", {"text": "x"}, ["EU", "NA", "AS"]),
        ("x,y\npos,1\n-,2\npos,3", "'-' in row 3.*text=", {"text": "x"}, ["pos", "-", "pos"]),
        ("x,y\n1,a\nnone,b\n2,a", "'none' in row 3", {"missing": "none"}, [1, np.nan, 2]),
        ("x;y\n1.250;1,2\n2.500;2,3", "thousands.*decimal=", {"decimal": ","}, [1250, 2500]),
        ("x y\n1 2\n3 4", "separator=", {"separator": " "}, [1, 3]),
        ("Pilot,2026.1\nx,y\n1,2\n3,4", "header_row=", {"header_row": 2}, [1, 3]),
    ],
)
def test_an_ambiguity_names_the_argument_that_settles_it(text, message, option, expected, read):
    with pytest.raises(ValueError, match=message):
        read(text)
    np.testing.assert_equal(read(text, **option)["x"].tolist(), list(expected))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234,5", "2.000", "−3"], [1234.5, 2000, -3]),
        (["1,234.5", "2,000", "1e3"], [1234.5, 2000, 1000]),
        (["1 234,5", "2,5", "3.5"], [1234.5, 2.5, 3.5]),
        (["12%", "50 %", "2,5%"], [0.12, 0.5, 0.025]),
        (["61 kg", "70,5 kg", "80 kg"], [61, 70.5, 80]),
        (["VERDADERO", "FALSO", "falso"], [True, False, False]),
        (["+", "-", "+"], ["+", "-", "+"]),
        (["Na", "K", "Cl"], ["Na", "K", "Cl"]),
        (["none", "mild", "none"], ["none", "mild", "none"]),
        (
            ["13.01.2024", "2024-02-01", "March 5, 2024"],
            pd.to_datetime(["2024-01-13", "2024-02-01", "2024-03-05"]),
        ),
    ],
)
def test_columns_are_read_as_they_were_meant(cells, expected, read):
    assert read("x;y\n" + "".join(f"{cell};a\n" for cell in cells))["x"].tolist() == list(expected)


def test_a_code_for_missing_is_matched_as_a_number(read):
    assert read("x;y\n-999,0;a\n1,5;b\n-999;a", missing=[-999])["x"].isna().tolist() == [
        True,
        False,
        True,
    ]


def test_merged_labels_and_dropped_totals_are_announced(read):
    with pytest.warns(UserWarning) as caught:
        table = read(
            "group,x\nHealthy,1\nhealthy ,2\nHealthy,3\nIll,4\nTotal,10\n\nSource: the clinic,"
        )
    assert table["group"].tolist() == ["Healthy"] * 3 + ["Ill"]
    assert len(caught) == 3


def test_what_cannot_be_read_is_refused(read, tmp_path):
    cases = {
        "Row 3 has 3 entries": "x,y\n1,a\n2,5,b\n3,a\n4,b",
        "Row 3 has 2 entries": "x,y,z\n1,2,a\n5,b\n3,4,a",
        "Several columns are called 'x'": "x,x\n1,2",
        "should name the columns": "1.5,2\n3.5,4",
        "holds no table": "",
    }
    for message, text in cases.items():
        with pytest.raises(ValueError, match=message):
            read(text)
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(101 * 2**20)
    with pytest.raises(ValueError, match="limit of 100 MB"):
        ck.read_table(tmp_path / "huge.csv")
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        SPANISH.to_excel(book, sheet_name="uno", index=False)
        RUSSIAN.to_excel(book, sheet_name="два", index=False)
    with pytest.raises(ValueError, match=r"'uno', 'два'.*sheet="):
        ck.read_table(tmp_path / "two.xlsx")
    pd.testing.assert_frame_equal(ck.read_table(tmp_path / "two.xlsx", sheet="два"), RUSSIAN)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dipstick,y\n1+,1\n-,0\n2+,1\n-,0", {"dipstick": ["1+", "-", "2+", "-"]}),
        ("surgery,age\nPartial,50\nTotal,60\nTotal,70", {"age": [50, 60, 70]}),
        ("surgery,age\nPartial,50\nPartial,60\nTotal,70", {"age": [50, 60, 70]}),
        ('drugs,dose\n"1,2",1.250\n"2,3",2.500', {"dose": [1.25, 2.5], "drugs": ["1,2", "2,3"]}),
        ("id,y\n1017,0\n001017,1", {"id": ["1017", "001017"]}),
        (f"id,y\n{10**19},0\n{10**19 + 1},1", {"id": [str(10**19), str(10**19 + 1)]}),
        ('"x" "y"\n"1" 2.5 0\n"2" NA 1', {"x": [2.5, np.nan], "y": [0, 1]}),
        ('"x"\n"1" 3\n"2" 5', {"x": [3, 5]}),
        ("1,2,3,ill\n4,5,1,0\n2,2,3,1", {"1": [4, 2], "ill": [0, 1]}),
        ("name,age\nAl,3\nMary Ann,", {"name": ["Al", "Mary Ann"]}),
        ("sex,y\nmale,1\n-,0\nfemale,1", {"sex": ["male", np.nan, "female"]}),
    ],
)
def test_a_valid_table_is_not_repaired(text, expected, read):
    table = read(text)
    np.testing.assert_equal({name: table[name].tolist() for name in expected}, expected)


def test_an_uncertain_encoding_is_asked_for(tmp_path):
    (path := tmp_path / "t.csv").write_bytes("płeć;wiek\nmężczyzna;50".encode("cp1250"))
    with pytest.raises(ValueError, match="encoding="):
        ck.read_table(path)
    assert ck.read_table(path, encoding="cp1250").to_dict("list") == {
        "płeć": ["mężczyzna"],
        "wiek": [50],
    }


def test_stata_spss_and_sas_files_keep_their_labels_and_missing_codes(tmp_path):
    coded = pd.DataFrame({"sex": [1.0, 2, 1], "dose": [1.234, 2.345, 99]})
    labels = {"variable_value_labels": {"sex": {1: "male", 2: "female"}}}
    expected = pd.DataFrame({"sex": ["male", "female", "male"], "dose": [1.234, 2.345, np.nan]})
    pyreadstat.write_sav(coded, tmp_path / "t.sav", missing_ranges={"dose": [99]}, **labels)
    tagged = coded.astype({"dose": object, "sex": int}).replace({"dose": {99: "a"}})
    pyreadstat.write_dta(tagged, tmp_path / "t.dta", missing_user_values={"dose": ["a"]}, **labels)
    pyreadstat.write_xport(expected, tmp_path / "t.xpt")
    for name in "t.sav", "t.dta", "t.xpt":
        pd.testing.assert_frame_equal(ck.read_table(tmp_path / name), expected)
    (tmp_path / "cut.sav").write_bytes((tmp_path / "t.sav").read_bytes()[:100])
    with pytest.raises(ValueError, match="cannot be read"):
        ck.read_table(tmp_path / "cut.sav")


AWKWARD = ["Total", "Partial", "1+", "2+", "+", "007", "7", "a;b", "a,b", 'say "no"', "AA", "Aa"]
AWKWARD += ["two\nlines", "x | y", "Mary Ann", "1,2", "none", "1.10", "ñandú", "10-20", "#3"]
CELLS = [
    st.integers(-(10**20), 10**20) | st.integers(0, 9),
    st.floats(allow_nan=False, allow_infinity=False),
    st.integers(1000, 9999).map(lambda n: n / 1000),
    st.booleans(),
    st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1)),
    st.sampled_from(AWKWARD),
]


@settings(max_examples=400)
@given(
    data=st.data(), rows=st.integers(1, 6), separator=st.sampled_from(",;\t"), index=st.booleans()
)
def test_what_pandas_wrote_comes_back_or_is_refused(tmp_path_factory, data, rows, separator, index):
    kinds = data.draw(st.lists(st.sampled_from(CELLS), min_size=2, max_size=4))
    columns = [data.draw(st.lists(kind, min_size=rows, max_size=rows)) for kind in kinds]
    table = pd.DataFrame(dict(zip("abcd", columns, strict=False)))
    table.to_csv(path := tmp_path_factory.getbasetemp() / "written.csv", sep=separator, index=index)
    try:
        with warnings.catch_warnings(record=True, action="always") as notes:
            found = ck.read_table(path)
    except ValueError as problem:
        assert re.search(r"\b(text|missing|merge|decimal|separator|header_row)=", str(problem))
        return
    if notes:  # a last row called Total whose numbers are the totals
        assert "totals" in str(notes[0].message) and "Total" in table.iloc[-1].tolist()
        table = table[:-1]
    for name, column in table.items():
        assert list(pd.factorize(found[name])[0]) == list(pd.factorize(column)[0])
        if column.dtype.kind == "f":
            assert list(found[name]) == list(column)


@pytest.mark.parametrize("row", [",,-,-", "---,---,---,---", "–,,—,", '"-","-","-","-"'])
@pytest.mark.parametrize("place", [1, 2, 4])
def test_a_row_of_dashes_is_no_observation(row, place, read, tmp_path):
    lines = ["sex,ill,age,dose", "male,true,50,1.5", "female,false,61,2", "male,true,47,"]
    clean = read("\n".join(lines))
    lines.insert(place, row)
    pd.DataFrame(csv.reader(lines)).to_excel(tmp_path / "t.xlsx", header=False, index=False)
    with pytest.warns(UserWarning, match=f"Row {place + 1} has only dashes"):
        tables = read("\n".join(lines)), ck.read_table(tmp_path / "t.xlsx")
    for table in tables:
        pd.testing.assert_frame_equal(table, clean)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("x,y\n+,+\n-,-\n+,-", {}, ["+", "-", "+"]),
        ("x,y\n1,2\nNA,NA\n,\n3,4", {}, [1, np.nan, 3]),
        ("x,y\n1.10,2\nNA,3\n-,-", {"text": "x"}, ["1.10", "NA", "-"]),
        ("x\n1\n-\n3", {}, [1, np.nan, 3]),
        ("x,y\n1,a\nx,y\n2,b", {}, [1, 2]),
        ("Pilot, , \nx, y, z\n1, NA, a\n2, 3, b", {}, [1, 2]),
        ('"a\nb",\n\ny,x,z\n"c\nd",1,\n"e",2,', {}, [1, 2]),
        ("x,y,z\r1,2\r3,4,5\r6,7", {}, [1, 3, 6]),
        ("x;y\n5 m;1\n6 mm;2", {}, ["5 m", "6 mm"]),
        (
            "x,y\n13/01/24,1\n02/03/24 09:30,2",
            {},
            pd.to_datetime(["2024-01-13 00:00", "2024-03-02 09:30"]),
        ),
    ],
)
def test_the_rows_and_entries_that_count(text, options, expected, read):
    np.testing.assert_equal(read(text, **options)["x"].tolist(), list(expected))


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("007;1,5", "007"),
        (f"{10**16 + 1};1,5", str(10**16 + 1)),
        ("2,5;1,5", 2.5),
        ("n/a;1,5", np.nan),
        ("1;1,5;;", 1),
        ("<5;1,5", "'<5' in row 303"),
        ("1.250;1,5", "'1.250' in row 303.*decimal="),
        ("1;1;5", "Row 303 has 3 entries"),
        ("1", "Row 303 has 1 entries"),
        ('1;"1,5\n2;3', "never closed"),
    ],
)
def test_the_last_row_is_examined_like_the_first(last, expected, read):
    text = "x;y\n;1\n" + "".join(f"{i};0,5\n" for i in range(300)) + last
    try:
        found = read(text)["x"].iloc[-1]
    except ValueError as problem:
        assert " " in expected and re.search(expected, str(problem))
    else:
        np.testing.assert_equal(found, expected)
