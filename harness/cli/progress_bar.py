"""A run's progress, as a bar under the lines that it prints. It is drawn only in a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import NamedTuple

from harness.cli.output import progress
from harness.formats.text import inert
from harness.ledger.progress import Progress, aged

_BAR_WIDTH = 16


class Display(NamedTuple):
    say: Callable[[str], None]
    watch: Callable[[Progress], None]


@contextmanager
def shown() -> Iterator[Display]:
    if not sys.stderr.isatty():
        yield Display(progress, lambda _: None)
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    latest, since = Progress(), monotonic()

    def watch(now: Progress) -> None:
        nonlocal latest, since
        latest, since = now, monotonic()

    def bar() -> Table:
        row, now = Table.grid(padding=(0, 1)), aged(latest, monotonic() - since)
        row.add_row(ProgressBar(now.items or None, now.finished, _BAR_WIDTH), Text(str(now) or "looking for work"))
        return row

    def say(text: str) -> None:
        live.console.print(Text(inert("  " + " ".join(text.split())), "dim"))

    console = Console(stderr=True)
    with Live(get_renderable=bar, console=console, transient=True, redirect_stdout=False) as live:
        yield Display(say, watch)
