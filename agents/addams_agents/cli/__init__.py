"""The `addams` command. Each command imports what it needs when it runs, so --help is instant."""

import importlib
import sys
from pathlib import Path
from typing import Any

import click

from addams_agents.cli import (
    analyse,
    benchmark,
    evaluate,
    exploit,
    export,
    play,
    record,
    replay,
    stats,
    sweep,
    tournament,
    train,
)
from addams_agents.games.reunion import commands as reunion


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """A user's mistake gets its message and no traceback."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except MemoryError as error:
            raise click.ClickException(f"not enough memory for these settings. {error}") from None
        except OSError as error:
            named = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(named) from error
        except EOFError as error:  # click would take it for Ctrl-D, and say only "Aborted!"
            raise click.ClickException(f"a file or stream ended early: {error}") from error
        except ValueError as error:
            from addams_env import AddamsError

            if not isinstance(error, AddamsError):
                raise
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="addams-env")
@click.option(
    "--load",
    "modules",
    multiple=True,
    envvar="ADDAMS_LOAD",
    metavar="MODULE",
    help="First import this file or module, which registers a game of your own. "
    "The variable ADDAMS_LOAD does the same.",
)
def main(modules: tuple[str, ...]) -> None:
    """Train, compare and watch agents for two Addams Family games.

    A GAME is card_game, card_game_pickup, card_game_hand or family_reunion. It can also be a task
    of the benchmark, such as five, or a game of your own, after --load.

    A NAME stands for an agent, which we also call a policy. The shipped ones are random, heuristic,
    champion and search. Yours is a training run's folder, a weights or ONNX file, or
    module:attribute.
    """
    sys.path.append(str(Path.cwd()))  # so that a module in this folder is found
    for module in modules:
        try:
            if module.endswith(".py"):
                _import_file(Path(module))
            else:
                importlib.import_module(module)
        except Exception as error:  # the user's own code may raise anything
            raise click.ClickException(
                f"cannot load {module}: {type(error).__name__}: {error}"
            ) from error


def _import_file(path: Path) -> None:
    """As a module of that name, so that pickles and Ray's workers find it again."""
    file = path.resolve(strict=True)
    sys.path.insert(0, str(path.absolute().parent))
    found = getattr(importlib.import_module(path.stem), "__file__", None)
    if found is None or not file.samefile(found):
        raise ImportError(f"another module is called {path.stem}, so rename the file")


main.add_command(train.train)
main.add_command(exploit.exploit)
main.add_command(exploit.solve)
main.add_command(evaluate.evaluate)
main.add_command(tournament.tournament)
main.add_command(sweep.sweep)
main.add_command(benchmark.benchmark)
main.add_command(play.play)
main.add_command(analyse.analyse)
main.add_command(record.record)
main.add_command(replay.replay)
main.add_command(export.export)
main.add_command(stats.stats)
main.add_command(reunion.edition)
