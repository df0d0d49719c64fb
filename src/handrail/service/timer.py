"""The snapshot of every few minutes. A hook starts this as `python -m`, and does not wait for it."""

import sys

from handrail.model.events import Origin
from handrail.policy.in_force import policy_in_force
from handrail.repo.git import GitError
from handrail.repo.project import find_project
from handrail.service.context import make_context, process_environment
from handrail.service.journal import StoredJournal
from handrail.snapshots.calls import TIMER
from handrail.snapshots.status import Statuses
from handrail.snapshots.take import Occasion, take
from handrail.store.documents import Lock


def take_if_changed(folder: str, session: str) -> None:
    env = process_environment().replace(cwd=folder)
    project = find_project(folder, env)
    statuses = Statuses(make_context(project, policy_in_force(project, env)[0], env))
    if not statuses.tops:
        return
    try:
        with Lock(f"{project.state_dir}/{TIMER}", 0):  # in a vast tree, the last one may still be at work
            take(statuses, Occasion("the timer", session, is_thorough=True, if_changed=True))
    except TimeoutError:
        return
    except (OSError, GitError) as error:
        journal = StoredJournal(statuses.context)
        journal.log_errors(env.clock(), Origin(session), [f"no snapshot could be taken: {error}"])
        journal.close()


if __name__ == "__main__":
    take_if_changed(*sys.argv[1:])
