"""The `gengap` command."""

import atexit
import gc
import traceback
import warnings
from typing import Any

import click

import gengap
from gengap.commands import (
    analyze,
    check,
    clean,
    compare,
    cost,
    evaluate,
    explore,
    families,
    init,
    plan,
    run,
    status,
)
from gengap.errors import GengapError


class _Failure(click.ClickException):
    exit_code = 2  # Status 1 is kept for a failed requirement or a regression.


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda text, *_: click.echo(f"Warning: {text}", err=True)
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # A reader such as `head` has seen enough, and click ends in silence.
        except (GengapError, OSError) as error:
            raise _Failure(str(error)) from None
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception:
            if ctx.invoked_subcommand not in ("check", "compare"):
                raise
            # Python would exit with 1, which these two commands use as their verdict.
            raise _Failure(traceback.format_exc()) from None


@click.group(
    cls=_Commands,
    commands=[
        init.init,
        run.run,
        status.status,
        cost.cost,
        clean.clean,
        check.check,
        compare.compare,
        evaluate.evaluate,
        explore.explore,
        analyze.analyze,
        plan.plan,
        families.families,
    ],
)
@click.version_option(gengap.__version__)
def main() -> None:
    """How much of an RL policy's performance survives when the world differs from training?"""
    # Imports and figures make millions of objects that last. Collecting among them is wasted time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
