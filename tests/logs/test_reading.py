"""Logs as people save them give the clean file's result, or a message that names the cause."""

import gzip
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_sim.errors import InputError
from agents_sim.storage.logs import read_log
from agents_sim.tabular import blocks

CLEAN = """\
sent_at,supplier,latency
2024-01-20 9:05,Zoë,0.5
2024-01-03 10:00,Bolt & Co,2.5
2024-01-20 10:00,Zoë,3.25
2024-01-20 10:00,Bolt & Co,0.75
"""
ROWS = [("Bolt & Co", 0), ("Zoë", 1), ("Zoë", 0), ("Bolt & Co", 1)]
BY_NAME = {"time": "sent_at", "principal": "supplier", "outcome": "latency", "success": "<1"}
BY_POSITION = {"time": 1, "principal": 2, "outcome": 3, "success": "<1"}
HEADER, BODY = CLEAN.split("\n", 1)

SPELLINGS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "colour codes": CLEAN.replace("Zoë", "\x1b[31mZoë\x1b[0m"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows encoding": CLEAN.encode("cp1252"),
    "separate accent": CLEAN.replace("ë", unicodedata.normalize("NFD", "ë"), 1),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "other header": "Sent At,SUPPLIER, Latency \n" + BODY,
    "commented header": "# " + CLEAN,
    "title": "Deliveries,,\n,,\n" + CLEAN,
    "comments": "sep=,\n# Exported today\n" + CLEAN + "# The end, at last, really\n",
    "empty rows": CLEAN.replace("0.5\n", "0.5\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("2.5\n", f"2.5\n{HEADER}\n"),
    "note of two lines": f"{HEADER},note\n" + BODY.replace("\n", ',"a\nb"\n'),
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="log.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def rows_of(log):
    return list(zip(log.names.take(log.principals).to_pylist(), log.outcomes, strict=True))


@pytest.mark.parametrize("columns", [BY_NAME, BY_POSITION], ids=["by name", "by position"])
@pytest.mark.parametrize("block", [20, 1 << 20])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_gives_the_same_rows(save, monkeypatch, spelling, block, columns):
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", block)
    assert rows_of(read_log(save(SPELLINGS[spelling]), **columns)) == ROWS


def test_each_format_gives_the_same_rows(save, tmp_path):
    frame = pd.read_csv(save(CLEAN), parse_dates=["sent_at"])
    frame.to_parquet(tmp_path / "log.parquet")
    lines = frame.to_json(orient="records", lines=True, date_format="iso")
    for log in (
        frame,
        frame.set_index("sent_at").astype({"supplier": "category"}),
        [frame[:1], frame[1:].astype(str)],
        tmp_path / "log.parquet",
        save(gzip.compress(CLEAN.encode()), "log.csv.gz"),
        save(lines, "log.jsonl"),
        save(lines.replace(":2.5", ':"2.5"'), "mixed.log"),
        save(frame.to_json(orient="records", indent=2, date_format="iso"), "log.json"),
    ):
        assert rows_of(read_log(log, **BY_NAME)) == ROWS


def test_nested_keys_have_dotted_names(save):
    path = save('{"reply": {"ok": true}}\n{"reply": {"ok": false}}\n', "log.jsonl")
    assert read_log(path, outcome="reply.ok", success=True).outcomes.tolist() == [1, 0]


def test_each_file_is_a_principal_and_all_are_merged_by_time(save, tmp_path):
    save("1 up\n4   down\n", "web.log")
    save("2, up\n3, up\n", "mail.log")
    log = read_log(tmp_path, time=1, outcome=2, success="up")
    assert rows_of(log) == [("web", 1), ("mail", 1), ("mail", 1), ("web", 0)]


@pytest.mark.parametrize(
    ("early", "late"),
    [("5", "5.5"), ("2024-01-13 10:00", "14/01/2024 9:00"), ("13012024", "01022024")],
)
def test_a_column_may_change_its_spelling_far_down(save, monkeypatch, early, late):
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", 500)
    rows = [*(f"{early};{number}\n" for number in range(300)), f"{late};0,5\n", f"{early};9\n"]
    pattern = "%d%m%Y" if len(early) == 8 else None
    log = read_log(save("".join(rows)), time=1, outcome=2, success="<1", time_format=pattern)
    assert np.flatnonzero(log.outcomes).tolist() == [0, 301]


def test_odd_names_are_data(save):
    log = read_log(
        save("who,ok\n#general,1\nNA,1\n007,0\n7,1\n"), principal="who", outcome="ok", success=1
    )
    assert log.names.to_pylist() == ["#general", "NA", "007", "7"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN, {"outcome": "latncy"}, "unknown column 'latncy'. Did you mean 'latency'"),
        (CLEAN, {"outcome": None}, "--outcome. It has 'sent_at', 'supplier', 'latency'"),
        (CLEAN, {"outcome": 4}, "no column 4"),
        (CLEAN, {"success": None}, "--success TEST"),
        (CLEAN, {"success": ">9"}, "matches no row. The column has '0.5' .1."),
        (BODY, {}, "seems to have no header"),
        ("1,up\n2,up\n", {"outcome": "up", "time": None, "principal": None}, "no header"),
        (HEADER, {}, "has no rows"),
        ("", {}, "has no rows"),
        (CLEAN.replace("supplier", "latency"), {}, "2 columns called 'latency'"),
        (CLEAN.replace("3.25", ""), {}, "line 4: the outcome is missing"),
        (CLEAN.replace(",3.25", ""), {}, "line 4: the outcome is missing"),
        ("\n\n" + CLEAN.replace("3.25", "N/A"), {}, "line 6: the outcome is missing"),
        (CLEAN.replace("3.25", "slow"), {}, "line 4: the outcome 'slow' is no number"),
        (CLEAN.replace("3.25", "3,25"), {}, "line 4 has 4 fields"),
        (CLEAN.replace("Bolt & Co", "", 1), {}, "line 3: the principal is missing"),
        (CLEAN.replace("2024-01-03 10:00", ""), {}, "line 3: the time is missing"),
        (CLEAN.replace("Bolt", '"Bolt', 1), {}, "line 3 cannot be read"),
        (CLEAN + "Total,,7\n", {}, "totals"),
        (CLEAN, {"missing": "drop"}, "unknown --missing"),
    ],
)
@pytest.mark.parametrize("block", [20, 1 << 20])
def test_faults_are_named(save, monkeypatch, block, content, options, message):
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", block)
    with pytest.raises(InputError, match=message):
        read_log(save(content), **BY_NAME | options)


@pytest.mark.parametrize("block", [40, 1 << 22])
def test_a_fault_among_empty_lines_has_its_true_line(save, monkeypatch, block):
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", block)
    spaced = (CLEAN + BODY + BODY.replace("3.25", "slow")).replace("\n", "\r\r\n")
    with pytest.raises(InputError, match="line 23: the outcome 'slow'"):
        read_log(save(spaced), **BY_NAME)


def test_a_fault_names_the_right_one_of_many_files(save):
    logs = [save(CLEAN, "a.csv"), save(CLEAN.replace("0.5", "").replace("01-03", "13-03"), "b.csv")]
    with pytest.raises(InputError, match=r"b\.csv: line 3: cannot read the time"):
        read_log(logs, **BY_NAME, missing="skip")


def test_unusable_files_are_refused(save, tmp_path):
    for log, message in [
        (tmp_path / "absent.csv", "cannot be read"),
        (save(b"PK", "log.xlsx"), "workbook"),
        (save(b"PAR1", "log.parquet"), "Parquet"),
        (save(gzip.compress(CLEAN.encode())[:40], "log.gz"), "cannot be read"),
        (save('{"a": 1}\n{"a": \n', "log.jsonl"), "line 2 is not valid JSON"),
        ([save(CLEAN)] * 2, "twice"),
        ([], "no log"),
    ]:
        with pytest.raises(InputError, match=message):
            read_log(log, **BY_NAME)


def test_missing_outcomes_are_skipped_or_failed_on_request(save):
    path = save(CLEAN.replace("0.5", "").replace("3.25", "timeout"))
    skipped = read_log(path, **BY_NAME, missing="skip")
    assert rows_of(skipped) == [("Bolt & Co", 0), ("Bolt & Co", 1)]
    assert skipped.names.to_pylist() == ["Bolt & Co"]
    assert "Left out 2 of 4 rows" in skipped.notes[0]
    assert read_log(path, **BY_NAME, missing="failure").outcomes.tolist() == [0, 0, 0, 1]


def test_doubts_are_noted(save):
    assert "line 1" in read_log(save(CLEAN), **BY_POSITION).notes[0]
    assert "same outcome" in read_log(save(CLEAN), **BY_NAME | {"success": "<9"}).notes[0]
    assert "letter case" in read_log(save(CLEAN.replace("Zoë", "zoë", 1)), **BY_NAME).notes[0]
    logs = [save("up\ndown\n", "a"), save("ok\nbad\n", "b")]
    assert "No row is a success in: b" in read_log(logs, outcome=1, success="up").notes[0]


def test_a_row_is_a_step_unless_a_step_is_given():
    hours = np.array([0, 1.1, 1.2, 2, 5.4])
    frame = pd.DataFrame({"who": list("aaaba"), "ok": 1, "at": pd.to_datetime(hours, unit="h")})
    options = {"principal": "who", "outcome": "ok", "success": 1, "time": "at"}
    assert [*map(list, read_log(frame, **options).clocks)] == [[1, 2, 3, 1, 4], [5, 2]]
    assert [*map(list, read_log(frame, **options, step="1h").clocks)] == [[1, 2, 3, 1, 7], [8, 4]]
    for step, message in [("soon", "no length"), ("60", "no length"), ("1ns", "Lengthen")]:
        with pytest.raises(InputError, match=message):
            read_log(frame, **options, step=step)
    with pytest.raises(InputError, match="the times are numbers"):
        read_log(frame.assign(at=hours), **options, step="1h")


PIECES = [*'\n\n\n,,,;\t "#%{}[]:\0é', "a", "b", "1", "0", "2.5", "2024-01-02", "3/4/2024", " 9:00"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=30),
    st.sampled_from([1, 2, "a"]),
    st.sampled_from([None, 1, "b"]),
)
def test_any_text_is_read_or_refused(tmp_path_factory, pieces, outcome, time):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text("".join(pieces), "utf-8")
    try:
        log = read_log(path, outcome=outcome, time=time, success="!=0", missing="skip")
    except InputError:
        return
    assert 0 < len(log) <= pieces.count("\n") + 1
