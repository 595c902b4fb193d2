"""Turns a column into times that sort truly: dates in any usual spelling, or numbers."""

import re
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from agents_sim.arrays import Array, Offsets
from agents_sim.errors import InputError
from agents_sim.storage.logs.cells import TIME_TYPES, CellError, as_numbers, converted, once_each
from agents_sim.tabular.columns import Column, as_text, distinct, first, piecewise

_DATE = np.dtype("datetime64[ns]")
_IN_FIGURES = (
    r"^(?:\pL+\.?,? )?(?P<a>\d\d?)[-./] ?(?P<b>\d\d?)[-./] ?(?P<c>\d{4}|\d\d),?(?P<rest>$|[ T].*)"
)
_ORDERS = {  # Which parts are the year, the month and the day.
    "day-first": ("c", "b", "a"),
    "month-first": ("c", "a", "b"),
    "year-first": ("a", "b", "c"),
}
_ZONE = r":\d\d(\.\d+)?( ?[AaPp][Mm])? ?(Z|UTC|GMT|[-+]\d\d)"


def read_times(column: Column, time_format: str | None) -> Array:
    """Dates as datetime64, in UTC if they have a zone, and numbers as they are."""
    is_dated = pa.types.is_timestamp(column.type)
    if is_dated and (dates := converted(column, pa.timestamp("ns", column.type.tz))):
        times = _as_array(dates)
    elif time_format is None or time_format in _ORDERS:
        times = _guessed(column, time_format)
    elif "%" in time_format:
        times = _formatted(as_text(column), time_format)
    else:
        raise InputError(
            f"--time-format {time_format}: give {', '.join(_ORDERS)} or a pattern, as in %d/%m/%Y."
        )
    for row in first(~np.isfinite(times)):
        text = as_text(column[row : row + 1])[0].as_py()
        raise CellError(
            row,
            f"cannot read the time {text!r:.60}. Mend it, or give its pattern, as in "
            "--time-format '%d/%m/%Y %H:%M'."
            if text
            else "the time is missing. Fill it in, or leave such rows out with --missing skip.",
        )
    return times


def time_order(times: Array) -> Offsets | None:
    """The rows in order of time, with ties as they came. None if that is their order already."""
    keys = times.view(np.int64) if times.dtype == _DATE else times
    if (keys[:-1] <= keys[1:]).all():
        return None
    # Sorting plain numbers is many times faster than a stable argsort. So each holds a rough time
    # above its row, and the argsort is left with little or nothing to do.
    bits, largest = len(keys).bit_length(), max(-float(keys.min()), float(keys.max()))
    order: Offsets = (keys / largest * 2.0 ** (62 - bits)).astype(np.int64)
    order <<= bits
    order |= np.arange(len(keys))
    order.sort()
    is_tied = np.diff(order >> bits) == 0
    order &= (1 << bits) - 1
    tied = np.flatnonzero(np.r_[is_tied, False] | np.r_[False, is_tied])
    order[tied] = order[tied][np.argsort(keys[order[tied]], kind="stable")]
    return order


def step_length(step: object, times: Array | None) -> float:
    """A step such as `1h` in nanoseconds, or for times that are numbers, in their own unit."""
    if times is None:
        raise InputError("--step needs the time of each row. Add --time.")
    are_dates, text = times.dtype == _DATE, str(step).strip()
    try:
        with warnings.catch_warnings(action="ignore"):  # About the letter case of a unit.
            length = float(pd.Timedelta(text).value if are_dates else text)
    except (ValueError, OverflowError):
        length = 0
    if are_dates and (length <= 0 or text.replace(".", "").isdigit()):
        raise InputError(f"--step {text}: is no length of time. Write one such as 15min, 1h or 7d.")
    if not 0 < length < np.inf:
        raise InputError(
            f"--step {text}: the times are numbers, so give a positive number in their unit, such "
            "as 3600 for an hour of Unix time."
        )
    return length


def _as_array(column: Column) -> Array:
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks]
    return np.concatenate(chunks)


def _guessed(column: Column, order: str | None) -> Array:
    if (exact := converted(column, *TIME_TYPES)) is not None:
        return _as_array(exact)
    text = piecewise(as_text, column)
    if (exact := converted(text, *TIME_TYPES)) is not None:
        return _as_array(exact)
    if (
        pc.mean(
            pc.match_substring_regex(text[:99], r"^[-+]?(\d*|\d+([ .,]\d{3})+)([.,]\d+)?$")
        ).as_py()
        > 0.5
    ):
        return as_numbers(text)
    halved = _days_plus_clocks(text, order)
    return _dates(text, order) if halved is None or np.isnat(halved).any() else halved


def _days_plus_clocks(text: Column, order: str | None) -> Array | None:
    """Days repeat, and so do times of day, so read each once, if all rows split as the first."""
    if not (day := re.match(r"([^:]+ )\d\d?:\d\d", text[0].as_py())):
        return None
    words = day[1].count(" ")
    parts = piecewise(lambda piece: pc.split_pattern(piece, " ", max_splits=words), text)
    if pc.min(pc.list_value_length(parts)).as_py() <= words:
        return None
    day_codes, days = distinct(
        piecewise(lambda piece: pc.binary_join(pc.list_slice(piece, 0, words), " "), parts)
        if words > 1
        else pc.list_element(parts, 0)
    )
    clock_codes, clocks = distinct(pc.list_element(parts, words))
    is_clock = pc.match_substring_regex(clocks, r"^\d\d?:\d\d")
    if pc.any(pc.match_substring(days, ":")).as_py() or not pc.all(is_clock).as_py():
        return None
    read = partial(_dates, order=order)
    on_day_0 = once_each(read, clock_codes, pc.binary_join_element_wise("1970-01-01", clocks, " "))
    midnights = once_each(read, day_codes, days)
    times: Array = midnights[day_codes] + (on_day_0 - np.datetime64(0, "ns"))[clock_codes]
    return times


def _dates(text: Column, order: str | None) -> Array:
    if pc.any(pc.match_substring(text, ",")).as_py():
        text = pc.replace_substring_regex(text, r"(:\d\d),(\d)", r"\1.\2")
    text = _year_first(text, order)
    times = _formatted(text, "ISO8601")
    times[np.asarray(pc.less(pc.binary_length(text), len("2024-01")))] = None  # Such as "now".
    # With a word in it and a year, a date cannot be read in two ways.
    left = np.flatnonzero(np.isnat(times))
    worded = pc.match_substring_regex(text.take(left), r"\d{4}.*\pL\pL|\pL\pL.*\d{4}")
    left = left[np.asarray(worded)]
    with warnings.catch_warnings(action="ignore"):
        usual = guess_datetime_format(text[left[0]].as_py()) if len(left) else None
        for pattern in filter(None, [usual, "mixed"]):
            times[left] = _formatted(text.take(left), pattern)
            left = left[np.isnat(times[left])]
    if not np.isnat(times).any():
        zoned = np.asarray(pc.match_substring_regex(text, _ZONE))
        for row in first(zoned != zoned[0]):
            raise CellError(
                row,
                "of this time and the first, only one has a zone, so their order is unclear. "
                "Give a zone to all or to none.",
            )
    return times


def _formatted(text: Column, pattern: str) -> Array:
    try:
        dates = pd.to_datetime(text.to_pandas(), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--time-format {pattern}: {error}.") from None
    dates = dates.dt.tz_localize(None)
    return np.array(dates.where(dates.between("1678", "2262")), _DATE)


def _year_first(text: Column, order: str | None) -> Column:
    """Respell dates such as 31/01/2024, in the one order that all of them allow."""
    found = pc.extract_regex(text, _IN_FIGURES)
    if found.null_count == len(found):
        return text
    parts = {name: pc.struct_field(found, name) for name in ("a", "b", "c", "rest")}
    numbers = {name: np.asarray(pc.fill_null(parts[name].cast("int16"), 1)) for name in "abc"}
    fitting = {
        name: (numbers[month] <= 12) & (numbers[day] <= 31)
        for name, (_, month, day) in _ORDERS.items()
    }
    possible = [order] if order else [name for name, fits in fitting.items() if fits.all()]
    if not possible:
        [row] = first(~max(fitting.values(), key=np.sum))
        raise CellError(
            row, f"{text[row].as_py()!r:.60} has its day and month unlike other dates. Mend it."
        )
    if len(possible) > 1:
        [row] = first(numbers["a"] != numbers["b"]) or first(pc.is_valid(found))
        raise CellError(
            row,
            f"the date {text[row].as_py()!r:.60} is ambiguous, and no other settles it. Add "
            f"--time-format {' or --time-format '.join(possible)}.",
        )
    year, month, day = (parts[name] for name in _ORDERS[possible[0]])
    short = numbers[_ORDERS[possible[0]][0]]
    century = pa.array(["", "19", "20"]).take((short < 100).astype(np.int8) + (short < 69))
    year = pc.binary_join_element_wise(century, year, "")
    date = pc.binary_join_element_wise(year, month, day, "-")
    return pc.coalesce(pc.binary_join_element_wise(date, parts["rest"], ""), text)
