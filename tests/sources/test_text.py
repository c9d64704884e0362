import bz2
import datetime as dt
import gzip

import pytest
import xlsxwriter

from tests.sources.reading import read, refusal, write

CLEAN = "a,b,x\n1,é,0.5\n2,è,1500\n"
EXPECTED = [["1", "2"], ["é", "è"], [0.5, 1500]]


@pytest.fixture
def saved(tmp_path):
    return lambda content, name="t.csv": write(tmp_path / name, content)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        *(CLEAN.replace(",", separator) for separator in ";\t|"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Segments, by a model\nExported,today,by me\n\n" + CLEAN,
        '"Two\nlines",,\n' + CLEAN,
        "a,b,x\n1,é,0.5\na,b,x\n2,è,1500\n",
        '"a","b","x"\n"1","é","0.5"\n"2","è","1,500"\n',
        '"a", "b", "x"\n1, "é", 0.5\n2, "è", 1500\n',
        "a;b;x\n1,0;é;0,5\n2,0;è;1.500\n",
        "a;b;x\n1;é;0,5\n2;è;1\u202f500,00\n",
        ",A,B,X\n0,1.0,é,5e-1\n1,2.0,è,1500.0\n",
        'a,b,x,note\n1,é,0.5,5" disk\n2,è,1500,"two\nlines"\n',
        gzip.compress(CLEAN.encode(), mtime=0),
        bz2.compress(CLEAN.encode()),
    ],
)
def test_a_file_as_people_save_it(saved, content):
    assert read(saved(content), "a", "b", features=["x"]) == EXPECTED


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["007", "7"], None),
        (["1.1", "1.10", "1.0", "-1.00", "nan"], ["1.1", "1.10", "1", "-1", None]),
        (["1"] * 200 + ["x"], None),
        (["1"] * 200 + ["1.0", "x", "v1.0", "-0.0"], ["1"] * 201 + ["x", "v1.0", "0"]),
        (["1", "1.000"], None),
        (["9007199254740993", "1" + "0" * 30], None),
        (["true", "TRUE", "False"], ["true", "true", "false"]),
        (["true", "TRUE", "maybe"], None),
        (["NA", "None", "nan"], None),
        (["3.0", "-1.0", "NaN"], ["3", "-1", None]),
        (["-1.000000000000000000e+00", "1.200000000000000000e+01"], ["-1", "12"]),
        (["−1", "2"], ["-1", "2"]),
        (["True", "False"], ["true", "false"]),
        (["2024-01-31 00:00:00"], ["2024-01-31"]),
        (["a", r"\N", "NULL", ""], ["a", None, None, None]),
    ],
)
def test_labels(saved, values, expected):
    file = saved("a,b\n" + "".join(f"{value},0\n" for value in values))
    assert read(file, "a") == [expected or values]


def test_na_is_missing_in_a_feature_and_null_values_overrides(saved):
    file = saved("a,x\nNA,NA\nNULL,2\n?,3\n")
    assert read(file, "a", features=["x"]) == [["NA", None, "?"], [None, 2, 3]]
    assert read(file, "a", null_values=["NA", "?"]) == [[None, "NULL", None]]


def test_another_column_settles_what_a_comma_means(saved):
    assert read(saved("x;y\n1,234;0,5\n"), features=["x", "y"]) == [[1.234], [0.5]]
    assert read(saved("x;y\n1,234;0.5\n"), features=["x", "y"]) == [[1234], [0.5]]
    assert read(saved("x,y\n1.234,1\n5,1\n"), features=["x"]) == [[1.234, 5]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,x\n1,"1,234"\n', "'1,234' can be read in two ways"),
        ("a;x\n1;1.234\n1;987\n", "'1.234' can be read in two ways"),
        ("a;x\n1;1.5\n1;1,5\n", "both '1.5' and '1,5'"),
        ("a,x\n" + "1,2\n" * 200 + "1,$3\n", "must hold numbers, but has '$3'"),
        ("a,x,z\n1,2,3\n\n1,2\n1,2,3\n", "Line 4 of"),
        ("a,x,z\n1,2,3\n1,2", "has 2 fields where the table has 3"),
        ("Title\na,x\n" + "1,2\n" * 200 + "1,2,3\n", "Line 203 of"),
        ('a,x,z\n1,2,"open\n1,2,3\n', "Line 2 of"),
        ("1|2\n3|4\n", "seems to have no header"),
        ("a,x,a\n1,2,3\n", "2 columns of"),
        ("b,x\nc,1\na,2\nc,3\n", "no column 'a'"),
        ("\n\n", "no rows"),
        ("a,x\né,1\n".encode("cp1252"), "'encoding'"),
        (("a,x\n" + "e,1\n" * 9000 + "é,1\n").encode("cp1252"), "'encoding'"),
        (("a,x\n" + "e,1\n" * 9000 + "é\n").encode("cp1252"), "'encoding'"),
        ("a,x\n1,1\n".encode("utf-16"), "'encoding'"),
        ("a,x\n1,1\n".encode("utf-16-le"), "'encoding'"),
        (gzip.compress(b"a,x\n" + b"1,2\n" * 9000, mtime=0)[:-20], "Can't read"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_refusals_name_the_file_and_the_cause(saved, content, message):
    found = refusal(saved(content), "a", features=["x"])
    assert message in found
    assert "t.csv" in found


def test_a_header_alone_is_no_rows(saved):
    assert read(saved("a,x"), "a", features=["x"]) == [[], []]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_encoding(saved, encoding):
    file = saved(CLEAN.encode(encoding))
    assert read(file, "a", "b", features=["x"], encoding=encoding) == EXPECTED


def test_separator(saved):
    assert read(saved("a:b\n1:2\n"), "b", separator=":") == [["2"]]
    assert read(saved("a\tb\n1\t2\n"), "b", separator=r"\t") == [["2"]]
    assert "one ASCII character" in refusal(saved(CLEAN), "a", separator="::")
    assert "no encoding 'klingon'" in refusal(saved(CLEAN), "a", encoding="klingon")


def test_column_names(saved, tmp_path):
    saved(gzip.compress(b"1|x\n2|\\N\n", mtime=0), "parts/0000_part_00.gz")
    saved(gzip.compress(b"3|y\n", mtime=0), "parts/0001_part_00.gz")
    found = read(tmp_path / "parts", "a", "b", column_names=["a", "b"])
    assert found == [["1", "2", "3"], ["x", None, "y"]]
    assert "Line 1 of" in refusal(tmp_path / "parts", "a", column_names=["a", "b", "c"])
    headed = saved("p,q\n1,x\n2,y\n")
    assert "seems to have a header" in refusal(headed, "a", column_names=["a", "b"])


def test_each_shard_has_its_own_header(saved, tmp_path):
    for name, content in enumerate(["a,b\n1,x\n", "a,b\n", "B;a\ny;1.0\n", "a,b\n2,z\n"]):
        saved(content, f"{name}.csv")
    assert read(tmp_path, "a", "b") == [["1", "1", "2"], ["x", "y", "z"]]
    saved("b,c\nx,y\n", "9.csv")
    assert "9.csv" in refusal(tmp_path, "a")


@pytest.mark.slow
def test_a_file_of_many_blocks(saved):
    rows = 150_000
    file = saved("a,note\n" + "".join(f'{i},"{"x" * 60}\n"\n' for i in range(rows)) + " \n")
    assert read(file, "a", "note") == [[str(i) for i in range(rows)], ["x" * 60] * rows]


def test_json_lines(saved, tmp_path):
    lines = '{"a": 1, "x": 1}\n' * 1500 + '\n{"a": 1.0, "b": "NULL"}\n{"a": "007", "x": NaN}\n'
    saved(gzip.compress(("\ufeff" + lines).encode()), "0.json.gz")
    saved('{"a": 9007199254740993, "x": "0.5", "late": true}\n', "1.json")
    a, b, late, x = read(tmp_path, "a", "b", "late", features=["x"])
    assert a[-4:] == ["1", "1", "007", "9007199254740993"]
    assert b[-4:] == [None, "NULL", None, None]
    assert late[-2:] == [None, "true"]
    assert x[-4:] == [1, None, None, 0.5]


def test_json_that_is_not_lines_of_objects(saved):
    assert "Line 1,501 of" in refusal(saved('{"a": 1}\n' * 1500 + '{"a": ', "t.jsonl"), "a")
    assert "one object on each line" in refusal(saved('[{"a": 1}]', "t.json"), "a")


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index + 1, 1, row)
    return path


def test_excel_keeps_every_cell(tmp_path):
    day = dt.date(2024, 1, 31)
    rows = [["Title"], [], [" a ", "x", "day"], *[[7, 1 / 3, day]] * 150, [], ["007", 1e-12, day]]
    file = workbook(tmp_path / "t.xlsx", notes=[["Read me"]], data=rows, blank=[])
    a, days, x = read(file, "a", "day", features=["x"])
    assert a == ["7"] * 150 + ["007"]
    assert days == ["2024-01-31"] * 151
    assert x == [1 / 3] * 150 + [1e-12]


def test_excel_sheets(tmp_path):
    file = workbook(tmp_path / "t.xlsx", old=[["a"], [1]], new=[["a"], [2]], bare=[[3, 4]])
    assert "Choose one with the option 'sheet'" in refusal(file, "a")
    for sheet in ("new", 2, "2"):
        assert read(file, "a", sheet=sheet) == [["2"]]
    assert read(file, "b", sheet="bare", column_names=["a", "b"]) == [["4"]]
    assert "Did you mean 'new'" in refusal(file, "a", sheet="neww")
    assert "no sheet 0" in refusal(file, "a", sheet=0)
    assert "as an Excel workbook" in refusal(write(file, file.read_bytes()[:500]), "a")


def test_a_closing_row_of_totals_is_not_scored_as_an_item(saved):
    assert "row of totals" in refusal(saved(CLEAN + "Total,,1500.5\n,,\n"), "b", features=["x"])
    assert read(saved("a\ntotal\npartial\ntotal\n"), "a") == [["total", "partial", "total"]]


MEASURED = "".join(f"u{row},{row % 3},{row}.5\n" for row in range(200))


@pytest.mark.parametrize(
    "above",
    [
        "text,code,EUR\n",
        ",,\n,,m2\n",
        "id,a,x\n(key),(label),%\n",
        'Who?,Which group?,How much?\nQID1,QID2,"{""ImportId"":""QID3""}"\n',
    ],
)
def test_a_row_of_units_under_the_header_is_not_scored_as_an_item(saved, above):
    assert "row of units" in refusal(saved(f"id,a,x\n{above}{MEASURED}"), "a")


def test_a_sheet_with_a_row_of_units_is_refused(tmp_path):
    rows = [["a", "x"], ["code", "mm"], *([row % 2, row] for row in range(5))]
    assert "'code' in the column 'a'" in refusal(workbook(tmp_path / "t.xlsx", data=rows), "a")


@pytest.mark.parametrize(
    ("first", "last", "options"),
    [
        ("u,noise,", "v,noise,", {}),
        ("u,noise,7", "v,0,1", {}),
        ("u,,.5", "v,0,1", {}),
        ("u,,-inf", "v,0,1", {}),
        ("u,NULL,N/A", "v,0,1", {}),
        ("u,?,?", "v,0,1", {"null_values": ["?"]}),
    ],
)
def test_an_unusual_first_row_is_still_data(saved, first, last, options):
    ids = read(saved(f"id,a,x\n{first}\n{MEASURED}{last}\n"), "id", **options)[0]
    assert (ids[0], len(ids)) == ("u", 202)


def test_a_later_shard_may_start_with_a_word_among_numbers(saved, tmp_path):
    saved(f"id,a,x\n{MEASURED}", "1.csv")
    saved(f"id,a,x\nu,noise,\n{MEASURED}", "2.csv")
    assert read(tmp_path, "a")[0].count("noise") == 1
