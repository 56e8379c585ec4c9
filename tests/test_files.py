"""Files as people save them."""

import csv
import datetime as dt
import gzip
import io
import json
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import fit, run, same_model, score

import sqlclf

HEADER = ["town", "orders", "paid", "since", "left"]
ROWS = [
    [
        ["Zürich", "Málaga", "São Paulo"][at % 3],
        at % 7 + 1,
        40.25 + 333.5 * at,
        dt.date(2023, at % 12 + 1, 13 + at),
        "no" if at % 5 < 3 else "yes",
    ]
    for at in range(15)
]


def text(separator=",", number=str, date=str, header=HEADER, end="\n", quoting=csv.QUOTE_MINIMAL):
    file = io.StringIO()
    rows = [[town, orders, number(paid), date(since), left] for town, orders, paid, since, left in ROWS]
    csv.writer(file, delimiter=separator, lineterminator=end, quoting=quoting).writerows([header, *rows])
    return file.getvalue()


def european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def saved(content, name="data.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def nb(source, target="left", **options):
    return sqlclf.fit(source, target=target, algo="nb", **options)


def roles(model):
    return {column["name"]: column["reason"] or column["role"] for column in model.to_dict()["columns"]}


def answers(model, source, **options):
    return model.predict(source, keep=[], **options).to_arrow().to_pylist()


CLEAN = text()
FIRST, REST = CLEAN.split("\n", 1)
SPELLINGS = {
    "semicolons": text(";"),
    "tabs": text("\t"),
    "pipes": text("|"),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 5),
    "doubled carriage returns": text(end="\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip of utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "sep line": "sep=;\n" + text(";"),
    "title": "Sales, by town,,,\n,,,,\n" + CLEAN,
    "comments": "# Exported: 2024-01-31\n# By: finance\n\n" + CLEAN,
    "group headings": "Who,What,,,\n" + CLEAN,
    "empty rows": f"{FIRST}\n\n   \n,,,,\n{REST}\n\n",
    "repeated header": CLEAN.replace("\nMálaga", f"\n{FIRST}\nMálaga", 1),
    "units row": f"{FIRST}\n,-,-,,\n{REST}",
    "totals row": CLEAN + "Total,57,35621.25,,\n",
    "footer": CLEAN + "(15 rows)\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "no-break spaces": CLEAN.replace("Zürich", "Zürich\xa0").replace(".25", ".25\t"),
    "header case": text(header=[f" {name.upper()} " for name in HEADER]),
    "decimal comma": text(";", lambda value: str(value).replace(".", ",")),
    "quoted decimal comma": text(",", lambda value: str(value).replace(".", ",")),
    "thousands commas": text(number="{:,}".format),
    "thousands points": text(";", european),
    "thousands spaces": text(";", lambda value: european(value).replace(".", "\u202f")),
    "thousands apostrophes": text(";", lambda value: f"{value:,}".replace(",", "'")),
    "currency": text(number="${:,.2f}".format),
    "exponents": text(number="{:.8E}".format),
    **{
        pattern: text(date=lambda date, pattern=pattern: date.strftime(pattern))
        for pattern in [
            *["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%Y/%m/%d"],
            *["%Y-%m-%dT00:00:00Z", "%Y-%m-%d 02:00:00+02:00", "%m/%d/%Y 12:00:00 AM"],
        ]
    },
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_files_model_and_answers(spelling):
    clean, source = nb(saved(CLEAN, "clean.csv")), saved(SPELLINGS[spelling])
    same_model(clean, nb(source), 1e-12)
    assert [row for row in answers(clean, "clean.csv") if row not in answers(clean, source)] == []


def test_other_formats_give_the_same_model_and_answers():
    clean = nb(saved(CLEAN))
    rows = pa.table(list(map(list, zip(*ROWS))), HEADER)
    pq.write_table(rows, "data.parquet")
    saved("".join(json.dumps(row, default=str) + "\n" for row in rows.to_pylist()), "data.jsonl")
    book = openpyxl.Workbook()
    for row in [[None, "Report"], [], *([None, *row] for row in [HEADER, *ROWS])]:
        book.active.append(row)
    book.create_sheet("notes").append(["nothing"])
    book.save("data.xlsx")
    for name in ("data.parquet", "data.jsonl", "data.xlsx"):
        same_model(clean, nb(name))
        assert answers(clean, name) == answers(clean, "data.csv")
    with pytest.raises(sqlclf.DataError, match="Did you mean 'notes'"):
        nb("data.xlsx", sheet="note")


def test_standard_input_and_no_header(cli):
    expected = cli("fit", saved(CLEAN), "--target", "left", "--json").data["features"]
    assert cli("fit", "-", "--target", "left", "--json", input=CLEAN).data["features"] == expected
    assert cli("predict", "-", input=CLEAN).stdout == cli("predict", "data.csv").stdout
    assert "--no-header" in cli("fit", saved(REST), "--target", "left", code=1).stderr
    assert cli("fit", "data.csv", "--no-header", "--target", "column5", "--json").data["rows"] == 15


@pytest.mark.parametrize(
    ("content", "message", "option"),
    [
        (
            CLEAN.replace("40.25", "about 40"),
            "'paid' holds numbers.*'about 40'.*--na.*--categorical",
            {"numeric": "paid"},
        ),
        (CLEAN.replace("2023-01-13", "soon"), "'since' holds dates.*'soon'", {"na": ["soon"]}),
        (text(";", lambda value: f"{value % 9 + 1:.3f}"), "ambiguous.*--decimal", {"decimal": ","}),
        (
            text(date=lambda date: f"{date.month}/{date.day % 12 + 1}/2024"),
            "day first or month first",
            {"date_order": "mdy"},
        ),
        (CLEAN + "Bern,1,2.5,2024-01-01,no,,extra\n", "more cells than the header.*Bern", None),
        (CLEAN.replace("Málaga", '"Málaga', 1), "quote", None),
        (CLEAN + "Bern,1,2.5,2024-01-01,Total\n", "row of totals", None),
        (
            CLEAN.encode("ascii", "ignore") + REST.encode("ascii", "ignore") * 2500 + REST.encode("cp1252"),
            "--encoding",
            {"encoding": "cp1252"},
        ),
        (gzip.compress(CLEAN.encode())[:-20], "damaged gzip", None),
        (b"PAR1" + bytes(100), "damaged", None),
        (bytes(range(256)) * 9, "not Parquet, CSV", None),
        ("", "is empty", None),
        (FIRST, "has no rows", None),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_a_doubtful_file_gets_a_message_and_the_option_settles_it(content, message, option):
    with pytest.raises(sqlclf.DataError, match=message):
        nb(saved(content))
    if option:
        assert roles(nb("data.csv", **option)) == roles(nb(saved(CLEAN)))


def test_another_column_settles_a_doubt():
    model = nb(saved("a;b;y\n1.234;0,5;u\n2.500;1,5;v\n"), "y")
    assert [row["mean"] for row in model.show().to_dict()["parameters"]["gaussians"]] == [1234, 2500, 0.5, 1.5]


@pytest.mark.parametrize(
    ("early", "late", "mean"),
    [("1", "0.4", 0.4), ("1", '"1,250.5"', 1250.5), ("", "7", 7), ("1.5", "(2.5)", -2.5), ("1", "50%", 0.5)],
)
def test_types_come_from_all_rows(early, late, mean):
    model = nb(saved("x,y\n" + f"{early},a\n" * 30_000 + f"{late},b\n9.5,a\n"), "y")
    assert model.show().to_dict()["parameters"]["gaussians"][1]["mean"] == pytest.approx(mean)


def test_late_codes_markers_words_and_line_breaks_are_noticed():
    start = "x,c,y\n" + "1,DE,a\n2,FR,b\n" * 15_000
    assert roles(nb(saved(start + "007,DE,a\n"), "y"))["x"] == "categorical"
    assert "'NA' as missing in 'c'" in " ".join(nb(saved(start + "1,NA,a\n"), "y").notes)
    assert "two\nlines" in nb(saved(start + '1,"two\nlines",a\n'), "y").fitted.categories[0]
    with pytest.raises(sqlclf.DataError, match="'two'"):
        nb(saved(start + "two,DE,a\n"), "y")


@pytest.mark.parametrize("marker", ["", "NA", "?", "n/a", "#DIV/0!", "-", "None", "inf"])
def test_missing_markers_among_numbers(marker):
    same_model(nb(saved(CLEAN.replace("40.25", ""), "clean.csv")), nb(saved(CLEAN.replace("40.25", marker))))


def test_na_sets_the_markers_and_is_remembered():
    source = saved("country,n,y\nNA,-999,a\nNA,2,a\nDE,3,b\nDE,5,b\n")
    assert nb(source, "y").fitted.categories[0] == ["DE"]
    model = nb(source, "y", na=["-999"])
    assert model.fitted.categories[0] == ["DE", "NA"]
    assert answers(model, source)[0] == answers(model, saved("country,n\nNA,\n", "new.csv"))[0]


def test_the_models_roles_decide_at_scoring_time():
    model = nb(saved("sex,code,day,y\nF,007,25/01/2024,yes\nM,A1,02/03/2024,no\nF,007,26/01/2024,yes\n"), "y")
    assert answers(model, saved("sex,code,day\nM,A1,02/03/2024\n", "one.csv"))[0] == answers(model, "data.csv")[1]
    scored = model.predict(saved("SEX,Code,day,cost\nF,007,, 1.50\n", "one.csv"))
    assert list(scored.to_arrow().to_pylist()[0].values())[:5] == ["F", "007", None, " 1.50", "yes"]
    assert not any("unseen" in note for note in scored.notes)
    assert answers(model, pa.table({"sex": [None], "code": [None], "day": [float("nan")]}))[0][
        "p_yes"
    ] == pytest.approx(2 / 3)


def test_booleans_match_however_they_were_written():
    model = nb(saved("a,b,c,y\nTRUE,yes,1,u\nFALSE,no,2,v\n"), "y", categorical="c")
    typed = pa.table({"a": [True, False], "b": [True, False], "c": [1.0, 2.0]})
    assert answers(model, typed) == answers(model, "data.csv")


def test_na_holds_for_typed_sources_and_exports():
    rows = pa.table({"x": [1, 2, 3, 8, 9, -999], "c": ["u", "u", "-", "v", "v", "-"], "y": list("AAABBB")})
    model = nb(rows, "y", na=[-999, "-"])
    same_model(model, nb(saved("x,c,y\n1,u,A\n2,u,A\n3,,A\n8,v,B\n9,v,B\n,,B\n"), "y"))
    exported = duckdb.connect().execute("CREATE TABLE t AS SELECT -999 AS x, '-' AS c;" + model.to_sql("t")).fetchall()
    assert exported[0][3] == answers(model, rows)[-1]["confidence"] == 0.5


def test_a_real_category_is_no_marker_when_scoring_text():
    assert (
        fit([("NA", "A"), ("EU", "B"), ("EU", "B")], "nb").predict(row={"x0": "NA"}).to_arrow()["prediction"][0].as_py()
        == "A"
    )


def test_a_doubtful_cell_is_read_as_in_training():
    model = nb(saved("a,b,y\n01.20.2020,20/03/2020,A\n02.21.2020,21/04/2020,B\n01.02.2020,03/04/2020,B\n"), "y")
    expected = answers(model, "data.csv")[2]
    assert answers(model, saved("a,b\n01.02.2020,03/04/2020\n", "new.csv"))[0] == expected
    assert answers(model, saved("a,b\n01.02.2020,03/04/2020\n01.20.2020,03/04/2020\n", "new.csv"))[0] == expected
    european = nb(saved("x;y\n1.100;A\n1.300;A\n2;B\n3;B\n"), "y", decimal=",")
    assert answers(european, saved("x\n1.200\n", "new.csv"))[0]["prediction"] == "A"


def test_the_same_number_matches_however_it_was_written():
    floats = pa.table({"c": pa.array([0.1, 0.2], pa.float32()), "y": pa.array([0.1, 0.7], pa.float32())})
    assert nb(floats, "y", categorical="c").evaluate(saved("c,y\n0.1,0.1\n0.2,0.7\n")).accuracy == 1
    model = nb(saved("c,y\n2.50,0.0\n3.00,1.0\n"), "y", categorical="c")
    assert model.evaluate(pa.table({"c": [2.5, 3], "y": [0, 1]})).accuracy == 1


def test_labels_too_large_for_a_double():
    rows = pa.table({"x": [1, 2, 3], "y": [2**60 + 1, 2**60 + 2, 5]})
    assert [row["prediction"] for row in answers(nb(rows, "y"), rows)] == rows["y"].to_pylist()


def test_a_targets_inputs_are_read_as_in_training():
    model = sqlclf.fit(saved("code,x\n007,1\n007,2\nA1,8\n7,9\n"), target_sql="code = '007'")
    assert model.evaluate(saved("code,x\n7,9\n7,8\n")).accuracy == 1


def test_drift_is_reported():
    model = fit([(at, "ab"[at % 2], at * 1.5, "AB"[at > 20]) for at in range(40)], "nb")
    scored = model.predict(pa.table({"x0": [5] * 40, "x1": ["a", "zz"] * 20, "x2": [None] * 39 + [1.0]}))
    scored.to_arrow()
    assert scored.notes == [
        "Constant here, unlike in training: 'x0'.",
        "Mostly missing here, unlike in training: 'x2'.",
        "'x1' has a value unseen in training in 20 rows, such as 'zz'. It counts as missing.",
    ]


def test_values_that_differ_in_case_are_pointed_out():
    assert "'ZÜRICH', 'Zürich'" in " ".join(nb(saved(CLEAN.replace("Zürich", "ZÜRICH", 1))).notes)


def test_column_types():
    rows = pa.table(
        {
            "decimal": [Decimal("1.25"), Decimal("7.50")],
            "float": pa.array([0.5, float("inf")], pa.float32()),
            "bool": [True, False],
            "enum": pa.array(["a", "b"]).dictionary_encode(),
            "uuid": pa.array([uuid.UUID(int=1).bytes, uuid.UUID(int=2).bytes], pa.uuid()),
            "date": [dt.date(2024, 1, 1), dt.date(1960, 6, 5)],
            "list": [[1], [2]],
            "struct": [{"a": 1}, {"a": 2}],
            "y": ["A", "B"],
        }
    )
    pq.write_table(rows, "types.parquet")
    model = nb("types.parquet", "y")
    kinds = ["numeric", "numeric", "categorical", "categorical", "categorical", "date", "nested", "nested", "target"]
    assert list(roles(model).values()) == kinds
    assert "Sun" in repr(model.show())
    assert model.predict(rows).to_arrow()["list"].to_pylist() == [[1], [2]]
    elapsed = sqlclf.fit(rows, target="y", features="date", numeric="date")
    assert elapsed.predict(row={"date": "1970-01-01"}).to_arrow()["prediction"].to_pylist() == ["B"]


def test_the_machines_time_zone_changes_nothing(monkeypatch):
    times = [dt.datetime(2024, 1, 31, 23, tzinfo=dt.UTC), dt.datetime(2024, 3, 1, 1, tzinfo=dt.UTC)]
    pq.write_table(pa.table({"at": times, "y": ["A", "B"]}), "times.parquet")
    saved("at,y\n2024-01-31 23:00:00,A\n2024-03-01T03:00:00+02:00,B\n")
    for zone, source in [("Asia/Tokyo", "times.parquet"), ("America/Lima", "data.csv")]:
        monkeypatch.setenv("TZ", zone)
        assert run("fit", source, "--target", "y", "--algo", "nb").returncode == 0
        assert list(sqlclf.load().fitted.categories.values()) == [[1, 3], [3, 5], [1, 23]]


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_folders_globs_and_hive_partitions(suffix):
    for year, columns in [(2023, "1 AS x, 'A' AS y"), (2024, "'B' AS y, 2 AS x")]:
        Path(f"y=outer/d[1]/year={year}").mkdir(parents=True)
        duckdb.execute(f"COPY (SELECT {columns}) TO 'y=outer/d[1]/year={year}/part.{suffix}'")
    saved("", "y=outer/d[1]/_SUCCESS")
    for source in ("y=outer/d[1]", f"y=outer/*/*/*.{suffix}"):
        model = nb(source, "y")
        assert (model.classes, roles(model)) == (["A", "B"], {"x": "numeric", "y": "target", "year": "numeric"})
        assert [row["prediction"] for row in answers(model, source)] == ["A", "B"]


def test_identifiers_are_left_out_from_100_rows():
    def source(rows):
        return saved(
            ",customer_id,name,x,y\n"
            + "".join(f"{at},{at * 97},n{at},{at**2 * 7 + 0.5},{at % 2}\n" for at in range(rows))
        )

    assert list(roles(nb(source(6000), "y")).values()) == ["identifier"] * 3 + ["numeric", "target"]
    assert "identifier" not in roles(nb(source(99), "y")).values()


def test_a_column_that_varies_only_late_is_kept():
    rows = pa.table({"x": [0] * 9000 + [1], "y": ["A", "B"] * 4500 + ["A"]})
    assert roles(nb(rows, "y"))["x"] == "numeric"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT i % 2 AS x, 'c' || i % 1001 AS y FROM range(5000) t(i)", "more than 1,000 classes"),
        ("SELECT 'c' || i % 100001 AS x, i % 2 AS y FROM range(400004) t(i)", "100,001 categories"),
        ("SELECT " + "1, " * 5000 + "1 AS y", "5,001 columns"),
        ("SELECT i AS x, i / 7 AS y FROM range(50) t(i)", "--regress"),
    ],
    ids=["classes", "categories", "columns", "continuous"],
)
def test_limits(query, message):
    with pytest.raises(sqlclf.DataError, match=message):
        sqlclf.fit(query=query, target="y")


def test_long_names_that_differ_only_at_the_end():
    names = ["n" * 79 + "a", "n" * 79 + "b"]
    rows = pa.table({names[0]: [1, 2], names[1]: [5, 3], "y": [name + "!" for name in names]})
    model = nb(rows, "y")
    assert model.evaluate(rows).accuracy == 1
    with pytest.raises(sqlclf.DataError, match="63 bytes"):
        model.to_sql("t", "postgres")


@pytest.mark.parametrize("algo", ["tree", "nb"])
def test_1500_features(algo):
    columns = {f"f{at}": [at % 7 + 0.5, at % 7 + 1.5, at + 9.0, at + 11.0] for at in range(1500)}
    pq.write_table(pa.table({**columns, "y": list("AABB")}), "wide.parquet")
    model = sqlclf.fit("wide.parquet", target="y", algo=algo, model="wide")
    assert model.evaluate("wide.parquet").accuracy == 1
    exported = duckdb.connect().execute("CREATE VIEW t AS FROM 'wide.parquet';" + model.to_sql("t", keep=[])).fetchall()
    assert [row[0] for row in exported] == list("AABB")


def test_a_target_by_expression():
    model = sqlclf.fit(saved("delay,x\n30,9\n1,1\nNA,5\n2,2\n40,8\n"), target_sql="delay > 15")
    assert (roles(model), model.to_dict()["rows"]) == ({"delay": "target input", "x": "numeric"}, 4)
    assert model.evaluate(pa.table({"delay": [20.0, float("nan")], "x": [7, 1]})).rows == 1
    assert score(sqlclf.fit(pa.table({"x0": [1, 9], "d": [0, 20]}), target_sql="d > 15"), 8)["prediction"] is True
