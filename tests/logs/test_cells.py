"""Success tests, grades, numbers and times."""

import operator

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_sim.errors import InputError
from agents_sim.storage.logs import read_log
from agents_sim.storage.logs.times import time_order

quick = settings(max_examples=200, derandomize=True, deadline=None)


def outcomes(values, success=None, **options):
    frame = pd.DataFrame({"x": values})
    return read_log(frame, outcome="x", success=success, **options).outcomes.tolist()


def times(values, **options):
    frame = pd.DataFrame({"at": values, "x": 1})
    return read_log(frame, outcome="x", success=1, time="at", **options).times


@pytest.mark.parametrize(
    ("values", "test", "expected"),
    [
        (["ok", " OK ", "Ok.", "ｏｋ", "\x1b[32mok\x1b[0m", "not ok"], "ok", [1, 1, 1, 1, 1, 0]),  # noqa: RUF001
        (["0", "0.0", "1", "timeout"], 0, [1, 1, 0, 0]),
        (["a", "b", "c"], "a | C", [1, 0, 1]),
        (["a", "b", "c"], ["a", "b"], [1, 1, 0]),
        (["a", "b", "c"], "!=a|b", [0, 0, 1]),
        ([199, 200, 299, 300], "200..299", [0, 1, 1, 0]),
        ([-1, 0, 1], "'>0'", [0, 0, 1]),
        (["−1", "0", "1"], "≥ 0", [0, 1, 1]),
        ([True, False], "TRUE", [1, 0]),
        ([1, 0], True, [1, 0]),
        (["none", "disk full"], "none", [1, 0]),
        ([None, "disk full"], '""', [1, 0]),
        (["0,4", "0,6"], ">0,5", [0, 1]),
        (["1,200", "999.5"], ">1000", [1, 0]),
        (["1.200", "999,5", "1 200"], ">1000", [1, 0, 1]),
        (["<b>x</b>", "=1+1"], "<b>x</b>", [1, 0]),
        (np.arange(300) / 7, "<10", [1] * 70 + [0] * 230),
        (np.float32([0.1, 0.2]), "<=0.1", [1, 0]),
    ],
)
def test_success_tests(values, test, expected):
    assert outcomes(values, test) == expected


@pytest.mark.parametrize(
    ("values", "test", "message"),
    [
        (["ok"], "", "lacks a value"),
        (["ok"], ">", "not a plain number"),
        (["ok"], ">1,000", "not a plain number"),
        (["ok"], "sucess", "matches no row"),
        (["3", "1,200"], ">2", "row 2: it is unclear whether the comma"),
        (["ok", None], "!=down", "row 2: the outcome is missing"),
        ([*np.arange(300.0), np.nan], ">2", "row 301: the outcome"),
    ],
)
def test_doubtful_tests_are_refused(values, test, message):
    with pytest.raises(InputError, match=message):
        outcomes(values, test)


def test_grades_run_from_worst_to_best():
    assert outcomes(["good", "bad", "Fair"], grades="bad,fair,good") == [2, 0, 1]
    assert outcomes([7, -3, 2, 5], grades=["<0", "<5", ">=5"]) == [2, 0, 1, 2]
    for grades, message in [
        ("<0,<5", "'7' is none of"),
        ("<0,>0,>5", "gets no row"),
        ("1", "from 2"),
    ]:
        with pytest.raises(InputError, match=message):
            outcomes([7, -3, 2], grades=grades)


COMPARE = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
}


@quick
@given(st.sampled_from(list(COMPARE)), st.floats(-1e30, 1e30), st.sampled_from(["", " "]))
def test_comparisons_agree_with_python(sign, bound, space):
    values = [-np.inf, np.nextafter(bound, -np.inf), bound, np.nextafter(bound, np.inf), np.inf]
    expected = [COMPARE[sign](value, bound) for value in values]
    assert outcomes(list(map(str, values)), f"{space}{sign}{space}{bound}") == expected


@quick
@given(st.text("<>=!|.,-+'\" 01eainf{}\\\n²٣") | st.text(max_size=5))
def test_any_test_is_understood_or_refused(text):
    try:
        result = outcomes(["0", "1", "1", "10"], text)
    except InputError:
        return
    assert any(result)
    assert result[1] == result[2]


MOMENTS = pd.to_datetime(
    ["2023-12-31 00:30", "2024-01-02 09:05", "2024-01-02 12:00", "2024-02-01 23:59"]
)


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S,000",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y/%m/%d %H:%M",
        "%Y%m%dT%H%M%SZ",
        "%d/%m/%Y %H:%M",
        "%d.%m.%Y, %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y %H:%M",
        "%d %b %Y %H:%M",
        "%B %d, %Y %I:%M %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S %Y",
    ],
)
def test_date_spellings(pattern):
    assert (times(MOMENTS[::-1].strftime(pattern)) == MOMENTS).all()


def test_zones_are_taken_into_account():
    found = times(["2024-01-02 9:00 -05:00", "2024-01-02 15:00 +05:30", "2024-01-02 12:00Z"])
    assert pd.DatetimeIndex(found).strftime("%H:%M").tolist() == ["09:30", "12:00", "14:00"]


def test_a_format_settles_what_the_dates_do_not():
    dates = ["02/01/2024", "01/02/2024"]
    with pytest.raises(InputError, match=r"'02/01/2024' is ambiguous.*day-first or .*month-first"):
        times(dates)
    for time_format in ("day-first", "%d/%m/%Y"):
        assert str(times(dates[:1], time_format=time_format)[0]).startswith("2024-01-02")
    assert str(times(dates[:1], time_format="month-first")[0]).startswith("2024-02-01")
    assert str(times([13012024], time_format="%d%m%Y")[0]).startswith("2024-01-13")
    for time_format in ("dd/mm/yyyy", "%Q", "mixed"):
        with pytest.raises(InputError, match="--time-format"):
            times(dates, time_format=time_format)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["13/01/2024 9:00", "13/01/2024 9:00", "01/14/2024 9:00"], "row 3: .* unlike other dates"),
        (["2024-01-02 9:00", "2024-01-02 9:00+01:00"], "row 2: .* zone"),
        (["2024-01-02", "2024-13-01"], "row 2: cannot read"),
        (["2024-01-02", "2024-02-30"], "row 2: cannot read"),
        (["2024-01-02", "0001-01-01"], "row 2: cannot read"),
        (["2024-01-02", "now"], "row 2: cannot read"),
        (["Jan 4 10:00:00"], "row 1: cannot read"),
        ([1.5, np.nan], "row 2: the time is missing"),
        (pd.array([1, None], "Int64"), "row 2: the time is missing"),
        (pd.to_datetime(["2024-01-02", None]), "row 2: the time is missing"),
    ],
)
def test_doubtful_times_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        times(values)


@quick
@given(
    st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(2**60, 2**60 + 3), min_size=1)
    | st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.just(1.0), min_size=1)
)
def test_order_is_that_of_a_stable_sort(values):
    order = time_order(np.array(values))
    expected = sorted(range(len(values)), key=values.__getitem__)
    assert expected == list(range(len(values)) if order is None else order)
