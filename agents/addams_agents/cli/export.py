"""`addams export`."""

import itertools
from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("target")
@click.option("--policy", help="For Minari: keep only the seats that this policy played.")
@click.option("--teacher", metavar="NAME", help="Grade each move with this policy, such as search.")
@click.option("--short", is_flag=True, help="With --teacher: write short prompts.")
def export(file: Path, target: str, policy: str | None, teacher: str | None, short: bool) -> None:
    """Turn a record into a dataset.

    With --teacher, it is for training a language model, and TARGET is a new folder.

    Otherwise it is a Minari dataset, and TARGET is its id: [NAMESPACE/]NAME-vN. It goes where
    Minari keeps them: $MINARI_DATASETS_PATH, or else ~/.minari/datasets.
    """
    from addams_agents import load_policy
    from addams_env.offline import export_minari
    from addams_env.offline.decisions import export_decisions
    from addams_env.records import stream_records

    if teacher is None:
        if short:
            raise click.UsageError("--short needs --teacher")
        folder = export_minari(stream_records(file), target, policy=policy)
        click.echo(f"Wrote {folder}; open it with minari.load_dataset({target!r})")
        return
    if policy is not None:
        raise click.UsageError("--policy is for Minari: a teacher grades the moves of every seat")
    records = stream_records(file)
    first = next(records)
    grader = load_policy(teacher, first.game)
    counts = export_decisions(itertools.chain([first], records), target, grader, short=short)
    click.echo(
        f"Wrote {counts.get('train', 0):,} training and {counts.get('test', 0):,} test decisions; "
        f"open them with datasets.load_dataset({target!r})"
    )
