"""What a hook does about snapshots, when it has something to do."""

from __future__ import annotations

from collections.abc import Callable

from handrail.model.context import Context
from handrail.model.events import BeforeCall
from handrail.model.verdicts import Action, Stake
from handrail.repo.git import GitError
from handrail.repo.project import ancestors
from handrail.snapshots.makers import Maker
from handrail.snapshots.records import Records
from handrail.snapshots.stakes import Assessment
from handrail.snapshots.status import Statuses
from handrail.snapshots.take import Occasion, take
from handrail.store.objects import ObjectStore
from handrail.text.wording import shortened, subject_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.snapshots.records import Snapshot


def weigh(
    event: BeforeCall, context: Context, save: Callable[[BeforeCall, Assessment], tuple[str, dict[str, str]]]
) -> tuple[Stake, ...]:
    """What a call would destroy, once `save` has had its turn."""
    statuses = Statuses(context)
    assessment = Assessment(event.call, statuses, Maker(context, event.origin.session))
    try:
        assessment.weigh_changes()
        if event.call.effects:
            from handrail.snapshots.git_stakes import weigh_effects

            weigh_effects(assessment)
    except (OSError, GitError, RecursionError) as error:
        is_routine = event.call.command is None and not event.call.effects
        return (Stake("whatever is unsaved there", is_routine=is_routine, unsaved=f"git could not say what: {error}"),)
    stakes = assessment.stakes
    try:
        id, unsaved = save(event, assessment) if any(not stake.unsaved for stake in stakes.values()) else ("", {})
    except (OSError, GitError) as error:
        id, unsaved = "", dict.fromkeys(stakes, f"the snapshot failed: {error}")

    def reason(key: str) -> str:
        return next((unsaved[each] for each in ancestors(key) if each in unsaved), "")

    return tuple(stake.replace(unsaved=stake.unsaved or reason(key), snapshot=id) for key, stake in stakes.items())


def take_before(event: BeforeCall, assessment: Assessment, seconds: float) -> Snapshot:
    occasion = Occasion(
        f"before {subject_of(event)}", event.origin.session, seconds, assessment.loss, tuple(assessment.files)
    )
    return take(assessment.statuses, occasion)


def take_and_report(context: Context, cause: str, session: str, seconds: float) -> str:
    """Gives the worktree's mark, if there is one."""
    statuses = Statuses(context)
    if not statuses.tops:
        return ""
    try:
        snapshot = take(statuses, Occasion(cause, session, seconds, is_after_a_person=True))
        mark = statuses.mark()
    except (OSError, GitError) as error:
        context.env.warn(f"no snapshot could be taken: {error}")
        return ""
    if snapshot.unsaved:
        listed = [f"{context.project.display(path)} ({reason})" for path, reason in snapshot.unsaved.items()]
        context.env.warn(f"snapshots do not hold {'; '.join(shortened(listed, 3))}.")
    return mark


def mark_stopped(context: Context, snapshot: Snapshot, action: Action) -> None:
    """So that `handrail undo` does not take back a call that never ran."""
    records = Records(ObjectStore(context.project.state_dir, context.env), context.env)
    if action is Action.BLOCK:
        # Its words may hold a secret that cannot be masked.
        records.write(snapshot.replace(cause="before a call that was blocked", loss=None))
    elif snapshot.loss:
        records.write(snapshot.replace(loss=snapshot.loss.replace(asked=True)))
