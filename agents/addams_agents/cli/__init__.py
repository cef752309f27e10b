"""The `addams` command. Each command imports what it needs when it runs, so --help is instant."""

import sys
from pathlib import Path
from typing import Any

import click

from addams_agents.cli import (
    edition,
    evaluate,
    export,
    play,
    record,
    replay,
    stats,
    sweep,
    tournament,
    train,
)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """A user's mistake gets its message and no traceback."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except MemoryError as error:
            raise click.ClickException(f"not enough memory for these settings. {error}") from None
        except (ValueError, OSError) as error:
            from addams_env import AddamsError

            if not isinstance(error, AddamsError | OSError):
                raise
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="addams-env")
def main() -> None:
    """Train, compare and watch agents for two Addams Family games.

    GAME is card_game, card_game_pickup, card_game_hand or family_reunion. A policy's NAME is
    random, heuristic, search, champion, a run folder or module:attribute.
    """
    sys.path.append(str(Path.cwd()))  # so that module:attribute finds a file in this folder


main.add_command(train.train)
main.add_command(train.exploit)
main.add_command(evaluate.evaluate)
main.add_command(tournament.tournament)
main.add_command(sweep.sweep)
main.add_command(play.play)
main.add_command(record.record)
main.add_command(replay.replay)
main.add_command(export.export)
main.add_command(stats.stats)
main.add_command(edition.edition)
