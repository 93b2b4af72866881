"""The command line. Commands import what they need when they run, so that --help is quick."""

import os
import sys
from typing import Annotated

import typer

from linelens import __version__, memory
from linelens.cli.calibrate import calibrate
from linelens.cli.doctor import doctor
from linelens.cli.evaluate import evaluate
from linelens.cli.plc import stations
from linelens.cli.run import run
from linelens.cli.sample import sample
from linelens.cli.serve import serve
from linelens.cli.train import train
from linelens.errors import LineLensError

app = typer.Typer(
    help="Industrial inspection: PV modules, grains, cells, cracks, surface defects and superpixels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"LineLens {__version__}")
        raise typer.Exit


@app.callback()
def _shared_flags(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")] = False,
) -> None:
    pass


app.command()(serve)
app.command()(run)
app.command()(sample)
app.command()(calibrate)
app.command()(train)
app.command("eval")(evaluate)
app.command()(stations)
app.command()(doctor)


def main() -> None:
    memory.keep_freed()
    # NumPy would size this pool by the host and not by a quota, and its idle threads spin against the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except (LineLensError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
