"""Show that git refuses a commit, through the hook that it really runs. No object, ref or log entry is left."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from handrail.model.context import Context
from handrail.model.guard import Trial, load_guard
from handrail.policy.in_force import hold_policy, policy_in_force
from handrail.policy.reading import parse
from handrail.prove.results import Proof, TrialResult, proof_of
from handrail.repo.files import read_text
from handrail.repo.git import Git
from handrail.repo.project import ROLE_VARIABLE, STATE_DIR_VARIABLE, Project
from handrail.service.views import disk_views
from handrail.text.wording import printable

COMMIT = "commit"  # git's hook, which is proven like a guard
_OFF = {"mode": "off"}


def prove_commits(context: Context) -> Proof:
    with tempfile.TemporaryDirectory(prefix="handrail-", dir=context.env.temp) as folder:
        return proof_of(COMMIT, "block", list(_trials(_Rehearsal(context, Path(folder)), context)), "git")


def _trials(rehearsal: "_Rehearsal", context: Context) -> Iterator[TrialResult]:
    policy, views = context.policy, disk_views(context.at(context.project.root))
    for name in ("secrets", "protect", "context_cap"):
        guard = load_guard(policy.guards[name].source)
        files = _violation(guard.trials(policy.settings(name, guard.settings), views), context.project)
        if files and policy.is_on(name):
            is_refused, said = rehearsal.commit(files, gate=None)
            is_caught = f"[handrail: {name}]" in said and (is_refused or policy.guards[name].mode == "warn")
            yield TrialResult(f"a commit that breaks {name}", True, None if is_caught else _fault("let through", said))
    for role in list(policy.role)[:1] if policy.is_on("boundary") else ():
        _, said = rehearsal.commit({f"{policy.tasks.dir}/planted.toml": ""}, gate=None, role=role)
        fault = None if "[handrail: boundary]" in said else _fault("let through", said)
        yield TrialResult(f"a commit outside the boundary of {role}", True, fault)
    for name, gate, is_agent in (
        ("a commit over a red gate", "exit 1", True),
        ("a commit over a green gate", "exit 0", True),
        ("a person's commit over a red gate", "exit 1", False),
    ):
        fires = is_agent and gate == "exit 1"
        is_refused, said = rehearsal.commit({}, gate, is_agent=is_agent)
        is_right = is_refused == fires and ("[handrail: gate.planted]" in said) == fires
        yield TrialResult(name, fires, None if is_right else _fault("let through" if fires else "refused", said))


def _violation(trials: Iterator[Trial], project: Project) -> dict[str, str]:
    changes = (change for trial in trials if trial.fires for change in trial.events[-1].proposed)
    files = ((project.relative(os.path.join(project.root, change.path)), change.content) for change in changes)
    return next(({name: content} for name, content in files if name and content), {})


def _fault(what: str, said: str) -> str:
    return printable(f"it was {what}" + "".join(f": {line}" for line in said.splitlines() if "error" in line)[:300])


class _Rehearsal:
    """Objects and state go to a scratch folder, and the transaction is prepared but never committed."""

    def __init__(self, context: Context, folder: Path) -> None:
        self._env, self._markers = context.env, context.agent_markers()
        self._project = project = context.project.replace(state_dir=str(folder / "state"))
        self._tables = parse(read_text(project.policy_file), project.policy_file)
        (folder / "objects").mkdir()
        variables = {name: value for name, value in context.git().variables.items() if name not in self._markers} | {
            "GIT_COMMITTER_DATE": f"{int(context.now())} +0000",
            "GIT_OBJECT_DIRECTORY": str(folder / "objects"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(f"{project.git_dir}/objects", ensure_ascii=False),
            "GIT_INDEX_FILE": str(folder / "index"),
            STATE_DIR_VARIABLE: project.state_dir,
        }
        self._git = Git(context.top, variables).as_handrail().with_config("core.splitIndex=false")

    def commit(
        self, files: dict[str, str], gate: str | None, *, is_agent: bool = True, role: str = ""
    ) -> tuple[bool, str]:
        """Whether git refuses it, and what was said. The user's own gates give way to one that runs `gate`."""
        gates = {"planted": {"run": gate, "when": "commit"}} if gate else {}
        # These commits hold only what is planted, so fake_green would miss every test.
        hold_policy(self._project, self._env, self._tables | {"gate": gates, "workspace": {}, "fake_green": _OFF})
        policy_in_force(self._project, self._env)  # compiled here, where that is quicker than in the hook
        git = self._git
        git.run("read-tree", "--empty")
        for name, content in files.items():
            blob = git.run("hash-object", "-w", "--stdin", stdin=content).strip()
            git.run("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}")
        tree = git.run("write-tree").strip()
        commit = git.run("commit-tree", "--no-gpg-sign", "-m", "Planted by handrail prove", tree).strip()
        done = subprocess.run(
            git.argv("update-ref", "--stdin"),
            input=f"start\ncreate refs/heads/handrail-proof-{os.urandom(4).hex()} {commit}\nprepare\nabort\n",
            env={**git.variables, self._markers[0]: "1", ROLE_VARIABLE: role} if is_agent else git.variables,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        return done.returncode != 0, done.stderr
