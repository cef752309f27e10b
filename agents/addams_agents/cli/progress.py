"""Progress bars, drawn only on a terminal's standard error, and stopping with Ctrl-C."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import click

Item = TypeVar("Item")


@contextmanager
def progress_bar(unit: str = "games") -> Iterator[Callable[[int, int], None]]:
    """Yields `show(done, total)`."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), TextColumn(f"{{task.completed:,}} {unit}")
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def tracked(items: Iterable[Item], total: int, unit: str) -> Iterator[Iterator[Item]]:
    """Yields the same items, which move a bar as they are used."""

    def counted() -> Iterator[Item]:
        for done, item in enumerate(items, 1):
            yield item
            show(done, total)

    with progress_bar(unit) as show:
        yield counted()


@contextmanager
def resumable(advice: str = "Run the same command again to go on.") -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        click.echo(f"Stopped. {advice}", err=True)
        raise SystemExit(128 + signal.SIGINT) from None
