"""`addams export`."""

from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("dataset_id")
@click.option("--policy", help="Keep only the seats that this policy played, such as heuristic.")
def export(file: Path, dataset_id: str, policy: str | None) -> None:
    """Turn a record into a Minari dataset, for offline learning.

    DATASET_ID is [NAMESPACE/]NAME-vN. The dataset goes where Minari keeps them:
    $MINARI_DATASETS_PATH, or else ~/.minari/datasets.
    """
    from addams_env.offline import export_minari
    from addams_env.records import read_records

    folder = export_minari(read_records(file), dataset_id, policy=policy)
    click.echo(f"Wrote {folder}; open it with minari.load_dataset({dataset_id!r})")
