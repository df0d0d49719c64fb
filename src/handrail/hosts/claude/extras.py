"""What `init` gives Claude Code besides the hooks: the task tools, a skill and, on request, the sandbox."""

from pathlib import Path

from handrail.hosts.adapter import Plan
from handrail.hosts.claude import sandbox
from handrail.hosts.claude.settings import TASK_TOOLS
from handrail.hosts.hookfile import Scope, table_in
from handrail.hosts.install import exclude_line
from handrail.model.context import Context
from handrail.model.record import Json
from handrail.model.verdicts import UserError
from handrail.repo.changes import Change
from handrail.repo.files import fingerprint, read_text
from handrail.repo.project import Project


def extend(plan: Plan, context: Context, *, sandboxed: bool) -> None:
    _require_mergeable(plan.settings, plan.path)
    if context.policy.is_on("false_done") and TASK_TOOLS not in plan.settings.get("env", {}):
        _set(plan, "env", TASK_TOOLS, "1")
        plan.notes.append(f"the task tools are switched on ({TASK_TOOLS}=1), since false_done needs them")
    _add_skill(plan, context.project)
    if sandboxed or plan.receipt.denied is not None:
        _add_sandbox(plan, context)


def retract(plan: Plan, context: Context) -> None:
    settings, receipt = plan.settings, plan.receipt
    denied = table_in(settings, "permissions").get("deny")
    if isinstance(denied, list) and receipt.denied is not None:
        denied[:] = [rule for rule in denied if rule not in receipt.denied]
        plan.touched.append(("permissions", "deny"))
    for name, former in receipt.replaced.items():
        table, _, key = name.partition(".")
        if table_in(settings, table).get(key) == sandbox.SWITCHES.get(key, "1"):  # else the user has changed it since
            settings[table][key] = former[0] if former else []
            plan.touched.append((table, key))
    if not vars(receipt) and TASK_TOOLS in table_in(settings, "env"):
        plan.notes.append(f"{TASK_TOOLS} stays, since this checkout has no record of who set it")
    if receipt.skill == fingerprint(read_text(str(_skill_path(plan))) or ""):
        plan.changes.append(Change(_skill_path(plan), None, folders=2))


def _add_skill(plan: Plan, project: Project) -> None:
    """A skill that somebody has edited stays as it is."""
    path, text = _skill_path(plan), Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8")
    present = read_text(str(path))
    if present == text or (present != "" and fingerprint(present or "") != plan.receipt.skill):
        return
    plan.receipt = plan.receipt.replace(skill=fingerprint(text))
    plan.changes.append(Change(path, text, ("it teaches the agent handrail's commands",)))
    if plan.scope is Scope.local and not path.exists():
        plan.hidden.append(f"{exclude_line(path.parent, project)}/")


def _skill_path(plan: Plan) -> Path:
    return plan.path.parent / "skills/handrail/SKILL.md"


def _add_sandbox(plan: Plan, context: Context) -> None:
    if plan.scope is Scope.user:
        raise UserError("--sandbox names one project's paths, so it needs --scope local or project.")
    for key, value in sandbox.SWITCHES.items():
        _set(plan, "sandbox", key, value)
    rules = sandbox.deny_rules(context, plan.scope)
    permissions = plan.settings.setdefault("permissions", {})
    theirs = [rule for rule in permissions.get("deny", []) if rule not in (plan.receipt.denied or ())]
    ours = tuple(rule for rule in rules if rule not in theirs)
    permissions["deny"], plan.receipt = [*theirs, *ours], plan.receipt.replace(denied=ours)
    plan.notes.append(f"the sandbox is on, with {len(rules)} deny rules")
    plan.hidden += [line for line in sandbox.placeholders(context) if context.project.root + line != str(plan.path)]


def _set(plan: Plan, table: str, key: str, value: object) -> None:
    holder = plan.settings.setdefault(table, {})
    if holder.get(key) != value:
        former = {f"{table}.{key}": [holder[key]] if key in holder else []}
        plan.receipt = plan.receipt.replace(replaced={**former, **plan.receipt.replaced})
        holder[key] = value


def _require_mergeable(settings: Json, path: Path) -> None:
    for key in ("env", "permissions", "sandbox"):
        if not isinstance(settings.get(key, {}), dict):
            raise UserError(f"{path}: `{key}` must be an object.")
    if not isinstance(settings.get("permissions", {}).get("deny", []), list):
        raise UserError(f"{path}: `permissions.deny` must be a list.")
