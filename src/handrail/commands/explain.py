"""`handrail explain`"""

from pathlib import Path
from typing import Annotated

import typer

from handrail.commands.options import AsJson, open_context
from handrail.commands.output import print_json, say, show_ruling
from handrail.model.events import BeforeCall, Call, FileChange, Origin
from handrail.model.record import Json
from handrail.model.verdicts import Action, UserError
from handrail.policy.layers import sources_of
from handrail.service.pipeline import decide, dry_request
from handrail.service.snapshots import Forecast
from handrail.shell.walk import read_script
from handrail.text.wording import printable


def explain(
    command: Annotated[
        str | None, typer.Argument(metavar="[COMMAND]", help="A command line, in quotes. It is not run.")
    ] = None,
    write: Annotated[Path | None, typer.Option(metavar="PATH", help="Judge a write to this file instead.")] = None,
    as_json: AsJson = False,
) -> int:
    """Show what a command or a write would change, and each guard's verdict on it."""
    if (command is None) == (write is None):
        raise UserError("give either a command or --write PATH.")
    context = open_context()
    project, env = context.project, context.env
    call = Call("Write", changes=(FileChange(env.locate(write)),)) if write else Call("Bash", command=command)
    verdict = decide(dry_request(BeforeCall(Origin(cwd=env.cwd), call), context, Forecast(context)))
    if verdict.errors:
        raise UserError(f"internal error: {verdict.errors[0]}")
    script = read_script(command or "", env.cwd, env)
    commands = [printable(" ".join(each.argv)) for each in script.commands]
    effects = [
        {"kind": change.kind, "path": printable(project.display(change.path)), "tree": change.tree}
        for change in (*call.changes, *script.changes)
    ]
    rulings = {ruling.guard: ruling for ruling in verdict.rulings}
    guards: list[Json] = []
    sources = [source for source in sources_of(project) if not source.is_overridden]
    for name, configured in context.policy.guards.items():
        if BeforeCall.__name__ in configured.events:
            ruling, quiet = rulings.get(name), "off" if configured.mode == "off" else "pass"
            guards.append(
                {
                    "name": name,
                    "verdict": ruling.action.name.lower() if ruling else quiet,
                    "message": ruling.message if ruling else "",
                    "settings": [
                        {"key": each.key, "file": each.file}
                        for each in sources
                        if f"{each.key}.".startswith(f"{name}.")
                    ],
                }
            )

    if as_json:
        print_json(
            {
                "verdict": verdict.action.name.lower(),
                "commands": commands,
                "effects": effects,
                "complete": script.complete,
                "guards": guards,
            }
        )
    else:
        for text in commands:
            say(text, "runs")
        for effect in effects:
            say(f"{effect['path']}{' and all below it' if effect['tree'] else ''}", str(effect["kind"]))
        if not script.complete:
            say("part of the command could not be read", "warning")
        if not effects:
            say("No file change is visible. What a program does by itself is checked after the call.")
        say()
        for guard in guards:
            show_ruling(guard["name"], guard["verdict"], guard["message"])
            for setting in guard["settings"] if guard["verdict"] != "pass" else ():
                say(f"{setting['key']} is set in {project.display(setting['file'])}", "")
    return int(verdict.action >= Action.ASK)
