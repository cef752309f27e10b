"""What the commands that play matches share: their options and their progress bar."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

_OPTIONS = (
    click.option("--games", type=int, help="A match; with --precision, at most. Default: 10,000."),
    click.option("--precision", type=float, help="Play until win rates are known to ± this."),
    click.option("--seed", type=int, help="Decides the deals and the policies' luck. Default: 0."),
    click.option(
        "--adjust-luck/--no-adjust-luck",
        default=None,
        help="Subtract measured luck in family_reunion. Default: on, except for over 100,000 "
        "games between random and heuristic.",
    ),
    click.option(
        "--deterministic", is_flag=True, default=None, help="Networks play their likeliest action."
    ),
    click.option(
        "--chunk-games",
        type=int,
        help="Games played at once. Default: 8192; 256 with a policy of your own; 64 with search.",
    ),
    click.option("--threads", type=int, help="Default: every core. Results don't depend on it."),
)


def match_options(command: Callable[..., None]) -> Callable[..., None]:
    """Each is None unless it is given."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def given(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        click.echo("Stopped. Run the same command again to go on.", err=True)
        raise SystemExit(128 + signal.SIGINT) from None


@contextmanager
def progress_bar(unit: str = "games") -> Iterator[Callable[[int, int], None]]:
    """Yields `show(done, total)`. The bar is drawn only on a terminal's standard error."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), TextColumn(f"{{task.completed:,}} {unit}")
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
