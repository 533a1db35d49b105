"""`gengap init`."""

import shutil
from pathlib import Path

import click

from gengap import bundle
from gengap.errors import GengapError


@click.command()
@click.argument("study", type=click.Path(dir_okay=False, path_type=Path), default="study.yaml")
@click.option(
    "--from",
    "source",
    type=click.Choice(list(bundle.studies())),
    default="template",
    help="Start from this ready-made study.",
)
def init(study: Path, source: str) -> None:
    """Write a commented STUDY (default: study.yaml), and a Slurm profile in ./slurm."""
    from gengap.study import load_study

    if study.exists():
        raise GengapError(f"{study} exists already; name another file")
    files = bundle.companions(bundle.studies()[source])
    for file in files:
        if (own := Path(file.name)).exists() and own.read_bytes() != file.read_bytes():
            raise GengapError(f"{own} exists already, and the {source} study has its own")
    for file in files:
        shutil.copyfile(file, file.name)
    study.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(bundle.studies()[source], study)
    for family in load_study(study).families.values():
        if (table := family.instances.csv) and not Path(table).exists():
            Path(table).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(bundle.ROOT / table, table)
    if not Path("slurm").exists():
        shutil.copytree(bundle.SLURM_PROFILE, "slurm")
    written = ", ".join([str(study), *(file.name for file in files)])
    click.echo(f"Wrote {written}. Next: gengap run {study}")
