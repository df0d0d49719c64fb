"""Show that git refuses a commit, through the hook that it really runs. No object, ref or log entry is left."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from handrail.guards import Trial, load_guard, proposed
from handrail.live.disk import DiskWorld, Host
from handrail.model.record import Json
from handrail.policy import CACHE_FILE, policy_in_force
from handrail.policy.compiler import compile_stored
from handrail.prove import TrialResult
from handrail.repo.files import read_json
from handrail.repo.git import git_environment, run_git
from handrail.repo.project import AGENT_MARKERS, ROLE_VARIABLE, STATE_DIR_VARIABLE, Project
from handrail.text.wording import printable

_IDENTITY = {f"GIT_{who}_{what}": "handrail" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def try_commits(project: Project, top: str, policy: Json) -> list[TrialResult]:
    with tempfile.TemporaryDirectory(prefix="handrail-") as folder:
        return list(_trials(_Rehearsal(project, top, Path(folder)), policy))


def _trials(rehearsal: "_Rehearsal", policy: Json) -> Iterator[TrialResult]:
    world = DiskWorld(rehearsal.project, policy, Host(), rehearsal.project.root)
    for guard in ("secrets", "protect", "context_cap"):
        if policy[guard]["mode"] != "off" and (
            files := _violation(load_guard(guard).trials(policy[guard], world), world)
        ):
            is_refused, said = rehearsal.commit(files, gate=None)
            is_caught = f"[handrail: {guard}]" in said and (is_refused or policy[guard]["mode"] == "warn")
            yield TrialResult(f"a commit that breaks {guard}", True, None if is_caught else _fault("let through", said))
    for role in list(policy["role"])[:1] if policy["boundary"]["mode"] != "off" else ():
        _, said = rehearsal.commit({f"{policy['tasks']['dir']}/planted.toml": ""}, gate=None, role=role)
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


def _violation(trials: Iterator[Trial], world: DiskWorld) -> dict[str, str]:
    changes = (change for trial in trials if trial.fires for change in proposed(trial.events[-1]))
    files = ((world.project.relative(change.path), change.content) for change in changes)
    return next(({name: content} for name, content in files if name and content), {})


def _fault(what: str, said: str) -> str:
    return printable(f"it was {what}" + "".join(f": {line}" for line in said.splitlines() if "error" in line)[:300])


class _Rehearsal:
    """Objects and state go to a scratch folder, and the transaction is prepared but never committed."""

    def __init__(self, project: Project, top: str, folder: Path) -> None:
        self.project, self._top, self._state = project, top, folder / "state"
        (folder / "objects").mkdir()
        policy_in_force(project.replace(state_dir=str(self._state)))
        self._env = {name: value for name, value in git_environment().items() if name not in AGENT_MARKERS} | {
            **_IDENTITY,
            "GIT_COMMITTER_DATE": f"{int(time.time())} +0000",
            "GIT_OBJECT_DIRECTORY": str(folder / "objects"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(f"{project.git_dir}/objects", ensure_ascii=False),
            "GIT_INDEX_FILE": str(folder / "index"),
            STATE_DIR_VARIABLE: str(self._state),
        }

    def commit(
        self, files: dict[str, str], gate: str | None, *, is_agent: bool = True, role: str = ""
    ) -> tuple[bool, str]:
        """Whether git refuses it, and what was said. The user's own gates give way to one that runs `gate`."""
        self._stand_in(gate)
        self._git("read-tree", "--empty")
        for name, content in files.items():
            blob = self._git("hash-object", "-w", "--stdin", stdin=content)
            self._git("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}")
        commit = self._git("commit-tree", "--no-gpg-sign", "-m", "Planted by handrail prove", self._git("write-tree"))
        done = subprocess.run(
            ["git", "-C", self._top, "update-ref", "--stdin"],
            input=f"start\ncreate refs/heads/handrail-proof-{os.urandom(4).hex()} {commit}\nprepare\nabort\n",
            env=self._env | {AGENT_MARKERS[0]: "1", ROLE_VARIABLE: role} if is_agent else self._env,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        return done.returncode != 0, done.stderr

    def _stand_in(self, run: str | None) -> None:
        _, planted = compile_stored({"gate": {"planted": {"run": run, "when": "commit"}}} if run else {})
        cache = read_json(str(self._state / CACHE_FILE))
        cache["compiled"] |= {key: planted[key] for key in ("gate", "workspace")}
        (self._state / CACHE_FILE).write_text(json.dumps(cache))

    def _git(self, *args: str, stdin: str = "") -> str:
        return run_git(self._top, "-c", "core.splitIndex=false", *args, stdin=stdin, env=self._env).strip()
