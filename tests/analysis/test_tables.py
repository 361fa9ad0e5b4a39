"""Files as people save them give the clean file's result, or a message that names the cause."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ouenvs.series.columns import Trials, interpret
from ouenvs.series.table import read_table

CLEAN = "time,x,y,held\n0,1.5,-2.25,\n1,3.5,4,x\n2,-0.5,1200.75,y\n3,2,0.125,\n4,7.5,-1,\n"
VALUES = [[1.5, -2.25], [3.5, 4], [-0.5, 1200.75], [2, 0.125], [7.5, -1]]
HELD = [[0, 0], [1, 0], [0, 1], [0, 0], [0, 0]]
HEADER, *ROWS = CLEAN.splitlines()
GAP = [np.nan, np.nan]


def read(text, columns=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return interpret(read_table(path, **options), columns)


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
    "unnamed counter": CLEAN.replace("time", "k"),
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
        (timed("0", "1", "5", "25", "90"), "even steps"),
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
