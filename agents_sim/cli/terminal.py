"""What the commands share: messages, progress bars and tables. Users' text is never markup."""

import io
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, ParamSpec

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from agents_sim.analysis.formats import number
from agents_sim.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from rich.progress import Progress

Arguments = ParamSpec("Arguments")
INTERRUPTED = 130
COMPILING = "Compiling kernels. This happens once; later runs start at once."


def say(message: str, style: str = "", *, aside: bool = False) -> None:
    """Results go to standard output, and asides to standard error."""
    Console(stderr=aside).print(Text(message, style), soft_wrap=True)


def guarded(command: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Report what the user can mend as a message and an exit status, with no traceback."""

    @wraps(command)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Not every encoding has ± and ∞.
            sys.stdout.reconfigure(errors="replace")
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return command(*arguments, **options)
        except InputError as error:
            message = str(error)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message = (
                f"{place}{error.strerror or error}. Check the path, its permissions and free space."
            )
        except MemoryError:
            message = "there is not enough memory. Make the job smaller."
        except KeyboardInterrupt:
            raise typer.Exit(INTERRUPTED) from None
        finally:
            signal.signal(signal.SIGTERM, previous)
        say(f"Error: {message}", "red", aside=True)
        raise typer.Exit(1)

    return run


@contextmanager
def progress(task: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show a bar, and give a function that advances it. Says so if kernels have to be compiled."""
    from agents_sim.compiled import when_compiling

    with _bar() as bar, when_compiling(_say_compiling):
        shown = bar.add_task(task, total=total)
        yield lambda amount=1: bar.advance(shown, amount)


@contextmanager
def meter(task: str) -> Iterator[tuple[Callable[[int, int], None], Callable[[str], None]]]:
    """A bar for work in other processes. Gives `advance(done, total)` and `tell(message)`."""
    with _bar() as bar:
        shown = bar.add_task(task, total=None)
        yield (
            lambda done, total: bar.update(
                shown, completed=done, total=total, description=f"{done:,} of {total:,} runs"
            ),
            lambda message: bar.console.print(Text(message, "dim"), soft_wrap=True),
        )


@cache
def _say_compiling() -> None:
    say(COMPILING, "dim", aside=True)


def _bar() -> "Progress":
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(
        console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    )


def show_table(table: "pd.DataFrame", headings: Mapping[str, str], places: int = 3) -> None:
    """Print the columns named in `headings`, each with its interval if it has one."""
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name, heading in headings.items():
        is_text = table[name].dtype.kind not in "iuf"
        shown.add_column(Text(heading), justify="left" if is_text else "right", overflow="fold")
    for row in table.to_dict("records"):
        shown.add_row(*(_cell(row[name], row.get(f"{name}_ci", -1), places) for name in headings))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(shown)


def _cell(value: Any, spread: float, places: int) -> Text:
    if not isinstance(value, float):
        return Text(f"{value:,}" if isinstance(value, int) else str(value))
    known = spread >= 0
    return Text.assemble(
        number(value, places), (f"±{number(spread, places)}" if known else "", "dim")
    )
