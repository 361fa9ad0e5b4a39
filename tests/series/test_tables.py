"""Files as people save them give the clean file's result, or a message that names the cause."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import arrays

from ouenvs.series.columns import Series, Trials, interpret
from ouenvs.series.table import read_table

CLEAN = "time,x,y,held\n0,1.5,-2.25,\n1,3.5,4,x\n2,-0.5,1200.75,y\n3,2,0.125,\n4,7.5,-1,\n"
VALUES = [[1.5, -2.25], [3.5, 4], [-0.5, 1200.75], [2, 0.125], [7.5, -1]]
HELD = [[0, 0], [1, 0], [0, 1], [0, 0], [0, 0]]
HEADER, *ROWS = CLEAN.splitlines()
GAP = [np.nan, np.nan]


def read(text, columns=None, decimal=None, encoding="utf-8-sig", **roles):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return interpret(read_table(path, decimal, encoding), columns, **roles)


def lines(*rows):
    return "\n".join(rows) + "\n"


def timed(*times):
    return lines(HEADER, *(time + row[1:] for time, row in zip(times, ROWS, strict=True)))


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",\n", ",none\n").replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "upper case": CLEAN.upper(),
    "short time name": CLEAN.replace("time", "t"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n", 3) + ",,,\n",
    "title": "Session 3, 2024\n\n" + CLEAN,
    "padded title": "My data,,,\n,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": lines(HEADER, "s,mm,mm,", *ROWS),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "typographic minus": CLEAN.replace("-", "−"),
    "write.csv": lines('"",' + HEADER, *(f'"{index + 1}",{row}' for index, row in enumerate(ROWS))),
    "write.table": lines(HEADER, *(f'"{index + 1}",{row or "NA"}' for index, row in enumerate(ROWS))),
    "remarks": lines(HEADER + ",note", *(row + ",fine" for row in ROWS)),
    "newest first": lines(HEADER, *ROWS[::-1]),
    "units left blank": lines(HEADER, ",-,-,", *ROWS),
    "no time": lines("x,y,held", *(row[2:] for row in ROWS)),
    "quarters": timed("2000Q3", "2000Q4", "2001Q1", "2001Q2", "2001Q3").replace("time", "period"),
    "quarter first": timed("Q3 2000", "Q4 2000", "Q1 2001", "Q2 2001", "Q3 2001"),
    "year and quarter": timed("2000,3", "2000,4", "2001,1", "2001,2", "2001,3").replace("time", "year,quarter"),
    "year and month": timed("1999,Nov", "1999,Dec", "2000,Jan", "2000,Feb", "2000,Mar").replace("time", "Year,Month"),
    "month and day": timed("2,27", "2,28", "2,29", "3,1", "3,2").replace("time", "month,day"),
    "packed dates": timed("20240130", "20240131", "20240201", "20240202", "20240203").replace("time", "date"),
    "date and time": timed(*(f"2024-01-0{1 + hour // 24},{hour % 24}:00" for hour in range(22, 27))).replace(
        "time", "date,time"
    ),
    "dates as row names": lines(",x,y,held", *(f"2{row[0]}/03/2024{row[1:]}" for row in ROWS[::-1])),
    "rounded times": timed("0", "0.017", "0.033", "0.05", "0.067"),
    "loosely typed runs": lines(
        "subject," + HEADER, *map(",".join, zip(["Ann", "ann ", "", "Ａnn", "ANN."], ROWS, strict=True))
    ),
    "dates": timed(*(f"2024-0{month}-01" for month in range(1, 6))),
    "day first": timed(*(f"{day}/03/2024" for day in range(11, 16))),
    "times of day": timed(*(f"10:00:0{second}" for second in range(5))),
    "flags": "x,y,held_x,y_held\n1.5,-2.25,no,FALSE\n3.5,4,yes,FALSE\n-0.5,1200.75,no,TRUE\n2,.125,,\n7.5,-1,0,0",
}


@pytest.mark.parametrize("form", SAME)
def test_a_series_as_people_save_it(form):
    series = read(SAME[form])
    assert [name.lower() for name in series.names] == ["x", "y"]
    np.testing.assert_array_equal(series.values, VALUES)
    np.testing.assert_array_equal(series.held, HELD)


@pytest.mark.parametrize(
    "text",
    [
        "cause,effect\n1,1\n0,1\n1,0\n0,0\n",
        "Effect;Trial;CAUSE\nyes;1;Yes\nyes;2;No\nno;3;Yes\nno;4;No\n",
        '"","cause","effect"\n"1",TRUE,TRUE\n"2",FALSE,TRUE\n"3",TRUE,FALSE\n"4",FALSE,FALSE\n',
        "Trials\npill\tcure\nT\tY\nF\tY\n\nT\tN\nF\tN",
        "1,1\n0,1\n1,0\n0,0\n",
        "cause,effect\n1,1\n0,1\n1,NA\n1,0\n,1\n0.0,0\n",
    ],
)
def test_trials_as_people_save_them(text):
    trials = read(text)
    assert isinstance(trials, Trials)
    assert (trials.cause.tolist(), trials.effect.tolist()) == ([1, 0, 1, 0], [1, 1, 0, 0])


@pytest.mark.parametrize("missing", ["", "NA", "nan", "n/a", "-", "."])
def test_a_missing_value_is_a_gap(missing):
    series = read(CLEAN.replace("3.5", missing))
    np.testing.assert_array_equal(series.values[:, 0], [1.5, np.nan, -0.5, 2, 7.5])


def test_breaks_in_time_are_gaps():
    broken = [*VALUES[:3], GAP, *VALUES[3:]]
    for times in ("01245", "01201"):
        np.testing.assert_array_equal(read(timed(*times)).values, broken)
    np.testing.assert_array_equal(read(timed(*"aaabb").replace("time", "trial")).values, broken)
    np.testing.assert_array_equal(read(timed(*"12356").replace("time", "")).values, broken)
    np.testing.assert_array_equal(read("x,y\n1.5,2\nNA,NA\n4,3\n").values, [[1.5, 2], GAP, [4, 3]])
    assert read(timed(*"01267")).rows.tolist() == [2, 3, 4, 0, 0, 0, 5, 6]
    assert read(timed(*"01267")).runs.tolist() == [0] * 8
    assert read(timed(*"01201")).runs.tolist() == [0, 0, 0, 1, 1, 1]


def test_a_long_gap_in_months_keeps_the_season_and_a_vast_one_begins_a_run():
    months = pd.date_range("2000-01", periods=90, freq="MS").delete(range(20, 57))
    series = read(pd.DataFrame({"date": months, "x": months.month, "y": 0.5}).to_csv(index=False))
    assert len(series.values) == 90
    np.testing.assert_array_equal(series.values[series.rows > 0, 0], np.flatnonzero(series.rows) % 12 + 1)
    assert read(timed("0", "1", "2", "1000000000", "1000000001")).runs.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("columns", [None, ["x", "y"]])
@pytest.mark.parametrize(
    "x", [range(12), np.linspace(-80, 80, 12), [0] * 11 + [17], [0, 1] * 6, [0, 1, 2] * 4, [5.5] + [np.nan] * 11]
)
def test_no_shape_of_its_values_takes_a_variable_away(x, columns):
    frame = pd.DataFrame({"id": np.repeat([1, 2], 6), "x": x, "y": [0, 0, 0, 2] * 3, "held": ["x"] * 12})
    series = read(frame.to_csv(index=False), columns)
    assert isinstance(series, Series)
    np.testing.assert_allclose(series.values[series.rows > 0], frame[["x", "y"]])
    assert (series.held.sum(0).tolist(), series.runs.tolist()) == ([12, 0], [0] * 6 + [1] * 7)


def test_a_short_name_is_the_time_only_where_nothing_else_is():
    assert read(CLEAN.replace("y", "T")).names == ("x", "T")
    assert read(CLEAN.replace("time", "k").replace("y", "T"), time=["k"]).names == ("x", "T")
    assert read("T,x\n3.5,1\n-2,4\n7,2\n", ["T", "x"]).names == ("T", "x")


def test_named_roles_win_and_other_columns_are_ignored():
    text = lines(
        "who,k,time,trial,x,y,pushed,held,held_w,junk",
        "a,1,noon,1,1.5,2,0,?!,7,-",
        "a,0,late,2,2.5,3,1,?!,7,oops",
        "b,0,9,3,3.5,4,0,?!,7,1",
        "b,1,9,4,4.5,5,0,?!,7,2",
    )
    series = read(text, ["x", "y"], time=["K"], runs=["who"], held=["pushed=y"])
    np.testing.assert_array_equal(series.values, [[2.5, 3], [1.5, 2], GAP, [3.5, 4], [4.5, 5]])
    assert (np.argwhere(series.held).tolist(), series.runs.tolist()) == ([[0, 1]], [0, 0, 1, 1, 1])
    assert read(text, ["trial", "x"], time=[], runs=[], held=[]).values[:, 0].tolist() == [1, 2, 3, 4]
    with pytest.raises(ValueError, match="named twice"):
        read(text, ["x", "y"], time=["x"])


def test_an_intervention_on_no_named_variable_may_have_set_any():
    assert read("intervention,x,y\n0,1.5,2\n1,3,4\nx,5,6\n").held.tolist() == [[0, 0], [1, 1], [1, 0]]


def test_two_columns_of_flags_are_trials_unless_told_otherwise():
    text = "rain,crash\n1,1\n0,1\n1,0\n"
    assert "--kind series" in read(text).notes[0]
    assert read(text, kind="series").values.tolist() == [[1, 1], [0, 1], [1, 0]]
    assert isinstance(read("cause,effect\n1.5,2\n3,4\n", kind="series"), Series)


def test_options_settle_what_a_file_leaves_open():
    text = "x\ty\n1,500\t2,250\n3,125\t4,000\n"
    assert read(text, decimal=",").values[0].tolist() == [1.5, 2.25]
    assert read(text, decimal=".").values[0].tolist() == [1500, 2250]
    assert read(CLEAN, ["Y", "x"]).names == ("y", "x")
    assert read(CLEAN.replace("x", "é").encode("cp1252"), encoding="cp1252").names == ("é", "y")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN.replace("0.125", "oops"), "row 7, column 'y': 'oops' is not a number"),
        (CLEAN.replace("1.5", "about 1"), "row 2, column 'x': 'about 1'"),
        (CLEAN.replace("3.5", "inf"), "row 3, column 'x'"),
        (CLEAN.replace(",y\n3", ",w\n3"), "row 4, column 'held': 'w' should be empty, or name"),
        (CLEAN.replace("0.125,", "0,125,,x"), "row 5: there are more cells"),
        (CLEAN.replace("-2.25,", "-2,25,,x"), "row 2: there are more cells"),
        (CLEAN.replace("x,y", "x,X"), "2 columns named 'x'"),
        (timed(*"01123"), "row 4, column 'time': '1' repeats"),
        (timed("0", "1", "5", "25", "90"), "uneven times"),
        (timed("0", "1", "", "3", "4"), "row 4, column 'time': an empty cell is no time"),
        (timed(*"aaabb").replace("time", "country"), "column 'country': 'a' is not a number.*--columns"),
        (CLEAN.replace("time", "participant"), "a new run in every row.*--runs none"),
        ("x,y,held\n1.5,2,0\n3,4,1\n", "--held held=x"),
        ("pill,cure\n1,2\n2,2\n2,1\n", "write trials as 0 and 1"),
        (CLEAN.replace("y\n3", "\0\n3"), "NUL"),
        (timed(*(f"0{day}/02/2024" for day in range(1, 6))), "day or the month first"),
        ("x\ty\n1,500\t2,250\n3,125\t4,000\n", "--decimal"),
        ("cause,effect\n1,1\n0,2\n", "row 3, column 'effect': '2' should be 0 or 1"),
        ("cause,effect,count\n1,1,10\n0,1,5\n", "give each trial its own row"),
        ("time,x\n0,1.5\n1,2\n", "two or more different variables"),
        (CLEAN.encode("utf-16"), "save it as CSV in UTF-8"),
        ("x,y\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_late_oddity_does_not_change_how_a_long_file_is_read():
    values = read("x;y\n" + "1,5;2,25\n3,5;0,5\n" * 150_000 + "?;1\n").values
    np.testing.assert_array_equal(values[[0, -2, -1]], [[1.5, 2.25], [3.5, 0.5], [np.nan, 1]])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    arrays(float, (6, 3), elements=st.floats(-1e6, 1e6), unique=True),
    st.sampled_from([",.", ";,", ";.", "\t,", "\t.", "|.", " ."]),
    st.booleans(),
)
def test_whatever_pandas_writes_is_read_back(values, marks, index):
    text = pd.DataFrame(values).to_csv(sep=marks[0], decimal=marks[1], index=index, header=list("abc"))
    np.testing.assert_allclose(read(text, list("abc")).values, values, rtol=1e-12, atol=1e-15)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text('01.5,;\t" xy\n\n-', max_size=40))
def test_any_text_is_read_or_refused_in_our_own_words(text):
    try:
        assert len(read(text).names) >= 2
    except ValueError as error:
        assert "data.csv" in str(error)
