"""`gengap families`."""

import click

from gengap import bundle


@click.command()
def families() -> None:
    """List the built-in families and the ready-made studies."""
    from gengap.model.builtin import TASKS, scale_axis

    click.echo("Built-in tasks. Each has 20 instances, which scale one value by 0.1 to 2:\n")
    for task in sorted(TASKS):
        axis = scale_axis(task)
        click.echo(f"  {task:<28}{axis.label}, {axis.text(*axis.bounds)}")
    click.echo("\nReady-made studies. `gengap init --from NAME` copies one:\n")
    for name, path in bundle.studies().items():
        summary = path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        click.echo(f"  {name:<28}{summary}")
