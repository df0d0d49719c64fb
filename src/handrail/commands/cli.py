"""The command line. Exit 0 is fine, 1 is a finding, 2 is a usage or policy error."""

import functools
from collections.abc import Callable
from typing import Annotated

import typer

from handrail import __version__
from handrail.commands import allow, audit, check, doctor, explain, gate, hook, init, prove, restore, uninstall
from handrail.commands.output import complain
from handrail.model import UserError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"handrail {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """The control layer for coding agents that run unattended."""


def _register(command: Callable[..., int | None]) -> None:
    @functools.wraps(command)
    def run(**arguments: object) -> None:
        try:
            status = command(**arguments)
        except (UserError, OSError) as error:
            complain(str(error))
            status = 2
        raise typer.Exit(status or 0)

    app.command()(run)


for _command in (
    init.init,
    prove.prove,
    gate.gate,
    check.check,
    audit.audit,
    doctor.doctor,
    explain.explain,
    allow.allow,
    restore.restore,
    uninstall.uninstall,
    hook.hook,
):
    _register(_command)
