"""The SQLite file that holds a sweep's design and its runs. It changes only in transactions."""

import errno
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from importlib import resources
from pathlib import Path

from agents_sim.errors import InputError
from agents_sim.sweeps import changes
from agents_sim.sweeps.folder import LEDGER, LOGS, check_format, damaged
from agents_sim.sweeps.planning import Plan, Recipe
from agents_sim.sweeps.worker import Outcome, Task

_SECONDS_TO_WAIT_FOR_A_READER = 600


class Ledger:
    """The side that a running sweep writes."""

    def __init__(self, database: sqlite3.Connection, plan: Plan, *, keep_logs: bool) -> None:
        self._database, self._plan, self._keep_logs = database, plan, keep_logs
        self._is_done = "result IS NOT NULL" + " AND log IS NOT NULL" * keep_logs
        schema = (resources.files(__package__) / "schema.sql").read_text("utf-8")
        database.executescript(f"BEGIN; {schema} COMMIT;")
        database.executescript("""
            CREATE TEMP TABLE planned (
                cell INTEGER PRIMARY KEY, varied, fingerprint, toml, inputs, pickled
            );
            CREATE INDEX temp.by_fingerprint ON planned (fingerprint);
            CREATE INDEX temp.by_varied ON planned (varied);
        """)
        with database:
            database.executemany(
                "INSERT INTO planned VALUES (NULL, ?, ?, ?, ?, ?)",
                ((varied, recipe.fingerprint, *recipe) for varied, recipe in plan.cells()),
            )
            changes.restate_recipes(database)

    def change(self) -> str | None:
        """What has changed in the scenario or its inputs, if that leaves stored runs behind."""
        return changes.first_change(self._database, self._plan.base)

    def adopt(self) -> None:
        """Make the plan the folder's design. Runs outside it are kept, in case they come back."""
        sweep, base = self._plan.sweep, self._plan.base
        keys = json.dumps(sweep.keys), json.dumps(list(sweep.sample))
        row = sweep.scenario.title, *keys, sweep.replicates, base.toml, base.inputs
        with self._database as database:
            database.execute("DELETE FROM sweep")
            database.execute("INSERT INTO sweep VALUES (?, ?, ?, ?, ?, ?)", row)
            database.execute("DELETE FROM runs WHERE checksum IS NOT crc32(CAST(result AS BLOB))")
            database.execute("DELETE FROM cells")
            database.execute("""
                INSERT OR IGNORE INTO recipes (fingerprint, toml, inputs)
                SELECT fingerprint, toml, inputs FROM planned
                WHERE fingerprint NOT IN (SELECT fingerprint FROM recipes) ORDER BY cell
            """)
            database.execute("""
                INSERT INTO cells
                SELECT cell, varied, recipe FROM planned JOIN recipes USING (fingerprint)
            """)
            database.execute("""
                CREATE TEMP TABLE wanted AS
                SELECT recipe, min(cell) AS cell FROM cells GROUP BY recipe ORDER BY 2
            """)

    def progress(self) -> tuple[int, int]:
        """How many distinct runs are done, and how many there are."""
        replicates = self._plan.sweep.replicates
        done, recipes = self._database.execute(
            f"""SELECT count(*), (SELECT count(*) FROM wanted) FROM wanted JOIN runs USING (recipe)
            WHERE replicate <= ? AND {self._is_done}""",
            [replicates],
        ).fetchone()
        return done, recipes * replicates

    def pending(self) -> Iterator[Task]:
        """A replicate of every cell before the next, so that a partial sweep covers the design."""
        for replicate in range(1, self._plan.sweep.replicates + 1):
            for number, *recipe in self._database.execute(
                f"""SELECT recipe, toml, inputs, pickled FROM wanted CROSS JOIN planned USING (cell)
                WHERE NOT EXISTS (
                    SELECT * FROM runs
                    WHERE recipe = wanted.recipe AND replicate = ? AND {self._is_done}
                )""",
                [replicate],
            ):
                log = f"{LOGS}/{number:06}-{replicate:06}" if self._keep_logs else None
                yield Task(number, replicate, Recipe(*recipe), log)

    def record(self, outcomes: Iterable[Outcome]) -> None:
        """A failure never replaces a result."""
        with self._database as database:
            database.executemany(
                """INSERT OR REPLACE INTO runs
                SELECT :number, :replicate, :result, crc32(CAST(:result AS BLOB)), :error,
                    :traceback, :log, :packages
                WHERE :result IS NOT NULL OR NOT EXISTS (
                    SELECT * FROM runs
                    WHERE recipe = :number AND replicate = :replicate AND result IS NOT NULL
                )""",
                (outcome._asdict() for outcome in outcomes),
            )


@contextmanager
def opened(folder: Path, mode: str = "rwc") -> Iterator[sqlite3.Connection]:
    """Connect to a folder's ledger, and put SQLite's errors in the user's terms."""
    path = folder / LEDGER
    try:
        with closing(_connect(f"{path.absolute().as_uri()}?mode={mode}")) as database:
            yield database
    except sqlite3.DatabaseError as error:
        cause = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").split("_")[1]
        if cause in ("CORRUPT", "NOTADB", "ERROR") or not path.exists():
            raise damaged(path) from error
        code = errno.ENOSPC if cause == "FULL" else errno.EIO
        raise OSError(code, f"{error}; the runs stored so far are safe", str(path)) from None


def check(database: sqlite3.Connection, folder: Path) -> None:
    if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise damaged(folder / LEDGER)


def snapshot(folder: Path) -> sqlite3.Connection:
    """A private, temporary copy: it stays still, and reading it holds up no running sweep."""
    check_format(folder)
    copy = _connect("")
    with opened(folder, "rw") as database:  # Writing lets SQLite undo a killed transaction.
        # A sweep of tiny runs is nearly always writing, and SQLite's own retries are too rare.
        database.execute("PRAGMA busy_timeout = 0")
        database.backup(copy, sleep=0.001)
        check(copy, folder)
        tables = copy.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        if not tables or not copy.execute("SELECT * FROM sweep").fetchone():
            raise InputError(f"{folder}: the sweep stopped before its first run. Run it again.")
        if (spoilt := copy.execute(_SPOILT).fetchone()[0]) > 0:
            raise InputError(
                f"{folder / LEDGER}: is damaged in {spoilt:,} of its runs. Run the same sweep "
                "again, which plays only those."
            )
    return copy


_SPOILT = "SELECT count(*) FROM runs WHERE checksum IS NOT crc32(CAST(result AS BLOB))"


def _connect(uri: str) -> sqlite3.Connection:
    database = sqlite3.connect(
        uri, uri=True, timeout=_SECONDS_TO_WAIT_FOR_A_READER, check_same_thread=False
    )
    database.execute("PRAGMA trusted_schema = OFF")  # The folder may come from a stranger.
    database.create_function(
        "crc32", 1, lambda text: None if text is None else zlib.crc32(text), deterministic=True
    )
    return database
