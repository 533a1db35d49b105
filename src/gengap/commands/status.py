"""`gengap status`."""

from pathlib import Path

import click

from gengap.errors import GengapError


def default_study() -> str:
    """What `gengap init` writes, or else a clone's default study."""
    for path in ("study.yaml", "config/config.yaml"):
        if Path(path).exists():
            return path
    raise GengapError("there is no study.yaml here: name the study file")


@click.command()
@click.argument("study", type=click.Path(dir_okay=False), required=False)
def status(study: str | None) -> None:
    """Count a STUDY's runs that are done, under way or failed."""
    from gengap.pipeline.prepare import prepare
    from gengap.pipeline.status import report
    from gengap.study import load_study

    click.echo(report(prepare(load_study(study or default_study()))))
