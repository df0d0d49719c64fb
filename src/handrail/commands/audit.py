"""`handrail audit`"""

from dataclasses import asdict

from handrail.commands.options import AsJson, open_context
from handrail.commands.output import print_json, say, show_output, working
from handrail.gates.tree import Tree
from handrail.text.units import count

_NOUNS = {"commands": "console command", "names": "named script", "steps": "workflow step", "gates": "gate"}


def audit(as_json: AsJson = False) -> int:
    """Run the docs' console blocks, and find named scripts that do not exist and checks that cannot fail."""
    from handrail.audit.run import audit_tree  # its parsers would slow every other command's start

    context = open_context()
    with working("Auditing") as progress:
        report = audit_tree(Tree(context), progress)
    if as_json:
        findings = list(map(asdict, report.flaws))
        print_json({"ok": not findings, "findings": findings, "examined": report.examined, "notes": report.notes})
    else:
        for flaw in report.flaws:
            say(f"{flaw.file}:{flaw.line}: {flaw.message}", "problem")
            show_output(flaw.detail)
        for note in report.notes:
            say(note, "note")
        say(f"Examined {', '.join(count(report.examined[key], noun) for key, noun in _NOUNS.items())}.")
    return int(bool(report.flaws))
