"""`handrail undo`"""

import difflib
import os
import tempfile
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from handrail.commands.options import AsJson, DryRun, open_despite_policy
from handrail.commands.output import print_json, say, say_plainly
from handrail.model.context import Context
from handrail.model.events import BeforeCall, Call, Event, FileChange, Origin
from handrail.model.verdicts import Action, UserError
from handrail.repo.files import is_within
from handrail.repo.patterns import match, resolve_folders
from handrail.repo.project import ancestors, with_assignment
from handrail.service.pipeline import decide, dry_request
from handrail.snapshots.capture import bytes_of
from handrail.snapshots.commits import Commits
from handrail.snapshots.expiry import purge
from handrail.snapshots.records import Records, Snapshot
from handrail.snapshots.status import Statuses
from handrail.snapshots.take import Occasion, take
from handrail.snapshots.undo import Undo, latest_loss
from handrail.snapshots.undo_files import FileUndo
from handrail.store.objects import blobs_of
from handrail.text.credentials import mask
from handrail.text.units import count
from handrail.text.wording import shortened
from handrail.watch.ledger import forget_copies

_LISTED = 20  # where the list is shown unasked


def undo(
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="A snapshot, or the start of its id.")] = None,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Only these files or folders.")
    ] = None,
    list_: Annotated[bool, typer.Option("--list", help="Show the snapshots, newest first.")] = False,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    diff: Annotated[bool, typer.Option("--diff", help="As --dry-run, line by line, with secrets masked.")] = False,
    purge_: Annotated[bool, typer.Option("--purge", help="Delete every snapshot and copy, for good.")] = False,
) -> int:
    """Bring back what the latest discarding call destroyed, or put files back as a snapshot has them."""
    if (list_ or purge_) and (id or diff or (list_ and purge_)):
        raise UserError("--list and --purge take no ID, and do not go with --diff or with each other.")
    if as_json and not list_:
        raise UserError("--json goes with --list.")
    statuses = Statuses(open_despite_policy()[0])
    records = Records(statuses.store, statuses.context.env)
    if purge_:
        return _purge(statuses, len(records.ids()), dry_run=dry_run)
    if list_:
        return _list(list(records.all()), statuses.context, as_json=as_json)
    snapshot = _named(id, records) if id else latest_loss(statuses, statuses.context.agent_session())
    if not snapshot:
        say("No call has visibly discarded anything. `handrail undo ID` puts files back as they were then.")
        return _list(list(islice(records.all(), _LISTED)), statuses.context, as_json=False)
    wanted = [resolve_folders(statuses.context.env.locate(path)) for path in paths or ()]
    with statuses.store.in_use(60), tempfile.TemporaryDirectory(dir=statuses.store.folder) as scratch:
        _require_known(wanted, snapshot, statuses)
        plan = Undo(snapshot, statuses, Path(scratch), None if id else snapshot.loss, wanted)
        say(f"{snapshot.id}, taken {_when(snapshot)}: {snapshot.cause}", "snapshot")
        for gap in plan.gaps:
            say(gap, "warning")
        if not (plan.files or plan.other_changes()):
            say("There is nothing to bring back: it is all as it was then.")
            return int(bool(plan.gaps))
        kept = _refused(plan.files, statuses.context)
        if dry_run or diff:
            return _preview(plan, kept, statuses.context, diff=diff)
        return _carry_out(plan, kept, statuses)


def _named(id: str, records: Records) -> Snapshot:
    ids = [each for each in records.ids() if each.startswith(id)]
    if len(ids) != 1:
        found = f"{len(ids)} snapshots start with" if ids else "there is no snapshot"
        raise UserError(f"{found} {id!r}; `handrail undo --list` shows them.")
    if not (snapshot := records.read(ids[0])):
        raise UserError(f"the record of snapshot {ids[0]} is damaged.")
    return snapshot


def _require_known(paths: list[str], snapshot: Snapshot, statuses: Statuses) -> None:
    saved = [key.split("/", 2) for key in blobs_of(statuses.store.git(), snapshot.tree)] if paths else []
    for path in paths:
        holders = [each for each in snapshot.checkouts if is_within(path, each.top) or is_within(each.top, path)]
        if not holders:
            raise UserError(f"{path} lies outside what snapshot {snapshot.id} covers.")
        checkout = max(holders, key=lambda each: len(each.top))
        name = path[len(checkout.top) + 1 :]
        if not name or any(is_within(f"{snapshot.checkouts[int(each[0])].top}/{each[2]}", path) for each in saved):
            continue
        if not set(checkout.left_out).isdisjoint(ancestors(name)):
            raise UserError(
                f"snapshot {snapshot.id} does not hold {name}: {snapshot.unsaved.get(path, 'git ignored it')}."
            )
        git = statuses.git(checkout.top if os.path.isdir(checkout.top) else statuses.context.project.root)
        git = Commits(statuses.context, statuses.store).seeing_them(git)
        if not (os.path.lexists(path) or (checkout.head and git.succeeds("cat-file", "-e", f"{checkout.head}:{name}"))):
            raise UserError(f"there is no {name} now, and there was none at snapshot {snapshot.id}.")


def _list(snapshots: list[Snapshot], context: Context, *, as_json: bool) -> int:
    if as_json:
        rows = (
            {"id": each.id, "time": each.time, "cause": each.cause, "session": each.session, "unsaved": each.unsaved}
            for each in snapshots
        )
        print_json({"snapshots": list(rows)})
        return 0
    for each in snapshots:
        say_plainly(f"{_when(each)}  {each.cause}", each.id)
        for text in shortened([f"{context.project.display(path)}: {why}" for path, why in each.unsaved.items()], 3):
            say_plainly(f"not saved: {text}", " ")
    if not snapshots:
        say("There is no snapshot yet." if context.policy.snapshots.mode == "on" else "Snapshots are off.")
    return 0


def _when(snapshot: Snapshot) -> str:
    return f"{datetime.fromtimestamp(snapshot.time):%Y-%m-%d %H:%M:%S}"


def _is_agent(context: Context) -> bool:
    return any(map(context.env.get, context.agent_markers()))


def _refused(files: list[FileUndo], context: Context) -> dict[str, str]:
    """The files that an agent may not change, each with the guard that says so."""
    if not _is_agent(context):
        return {}
    guards = {name: each for name, each in context.policy.guards.items() if name in ("protect", "boundary", "tamper")}
    context = context.replace(policy=context.policy.replace(guards=guards))
    origin = with_assignment(Origin(cwd=context.env.cwd), context.env)
    request = dry_request(Event(origin), context).replace(scales=None)

    def refused(some: list[FileUndo]) -> dict[str, str]:
        changes = tuple(FileChange(each.path, kind="write" if each.read else "delete", through=False) for each in some)
        verdict = decide(request.replace(event=BeforeCall(origin, Call("undo", changes=changes))))
        if verdict.action < Action.ASK:
            return {}
        if len(some) == 1:
            return {some[0].path: max(verdict.rulings, key=lambda ruling: ruling.action).guard}
        return refused(some[: len(some) // 2]) | refused(some[len(some) // 2 :])

    return {path: f"`{guard}` leaves it to the user" for path, guard in refused(files).items()}


def _preview(plan: Undo, kept: dict[str, str], context: Context, *, diff: bool) -> int:
    for each in plan.files:
        name = context.project.display(each.path)
        if each.path in kept:
            say(f"would keep {name}: {kept[each.path]}")
            continue
        say(f"would {'restore' if each.read else 'remove'} {name}")
        if diff:
            _show_diff(each, name, is_protected=bool(match(context.policy.protected, each.path, context.project)))
    for subject in plan.other_changes():
        say(f"would restore {subject}")
    return 0


def _show_diff(undo: FileUndo, name: str, *, is_protected: bool) -> None:
    is_there = os.path.islink(undo.path) or os.path.isfile(undo.path)
    now, then = bytes_of(undo.path) if is_there else b"", undo.read() if undo.read else b""
    if b"\0" in now + then:
        say("It is a binary file.")
        return
    # Masked as a whole, since a private key spans lines.
    texts = (mask(each.decode(errors="replace")).splitlines() for each in (now, then))
    for line in difflib.unified_diff(next(texts), next(texts), f"{name} (now)", f"{name} (then)", lineterm=""):
        is_setting = is_protected and os.path.basename(name).startswith(".env") and "=" in line
        say(f"{line.partition('=')[0]}=…" if is_setting else line.expandtabs())


def _carry_out(plan: Undo, kept: dict[str, str], statuses: Statuses) -> int:
    context, paths = statuses.context, tuple(each.path for each in plan.files)
    before = take(statuses, Occasion("before `handrail undo`", first=paths))
    unsaved = (
        path for path in paths if os.path.lexists(path) and not before.unsaved.keys().isdisjoint(ancestors(path))
    )
    kept = dict.fromkeys(unsaved, "what is there now could not be saved; move it aside first") | kept
    outcomes = []
    for done in plan.carry_out(kept):
        say_plainly(done.subject, done.verb)
        outcomes.append(done.verb)
    for path, reason in kept.items():
        say(f"{context.project.display(path)}: {reason}", "kept")
    say(f"`handrail undo {before.id}` puts the files back as they were a moment ago.")
    return int(bool(kept) or "failed" in outcomes)


def _purge(statuses: Statuses, snapshots: int, *, dry_run: bool) -> int:
    context = statuses.context
    what = f"{count(snapshots, 'snapshot')}, the copies of protected files, and all displaced versions"
    if dry_run:
        say(f"would delete {what}")
        return 0
    if _is_agent(context):
        raise UserError("--purge is for the user to run, outside an agent's shell.")
    forget_copies(context.project)
    purge(statuses.store)
    say(what, "deleted")
    return 0
