"""An agent's session in a scratch repository: each call really runs between its two events, unless it is stopped."""

import json
import os
import stat
import uuid

from support.scratch import for_user


def is_stopped(reply):
    return reply.returncode == 2 or '"permissionDecision": "ask"' in reply.stdout


def files_of(folder):
    """Every file and link outside .git, with its bytes and its mode."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(parent, name) for name in (*folders, *names) if name != ".git"):
            if os.path.islink(path):
                found[os.path.relpath(path, folder)] = os.readlink(path)
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, folder)] = file.read(), stat.S_IMODE(os.stat(path).st_mode)
    return found


class Session:
    def __init__(self, repo):
        self.repo, self.store = repo, repo.state / "snapshots"

    def person(self, command):
        done = self.repo.shell(command, agent=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, **changes):
        return self.repo.hook("SessionStart.startup", **changes)

    def prompt(self):
        """Gives the id of the snapshot that it causes."""
        self.repo.hook("UserPromptSubmit.prompt", prompt="Carry on.")
        return self.snapshots()[0]["id"]

    def call(self, command, *, approve=False):
        """Gives the reply to the event before it."""
        call = {"tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
        reply = self.repo.hook("PreToolUse.bash_ok", **call)
        assert "internal error" not in for_user(reply)
        if approve or not is_stopped(reply):
            self.repo.shell(command)
            self.repo.hook("PostToolUse.bash_ok", **call)
        return reply

    def run(self, command):
        """A call whose real output and exit status reach the event after it. Gives the reply to that."""
        call = {"tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
        assert not is_stopped(self.repo.hook("PreToolUse.bash_ok", **call))
        done = self.repo.shell(f"export CLAUDE_CODE_SESSION_ID={self.repo.session}; {command}")
        if done.returncode:
            error = f"Exit code {done.returncode}\n{done.stdout}{done.stderr}"
            return self.repo.hook("PostToolUseFailure.bash_exit1", error=error, **call)
        return self.repo.hook("PostToolUse.bash_ok", tool_response={"stdout": done.stdout + done.stderr}, **call)

    def begin(self, name="session"):
        self.repo.session = name
        self.start()
        self.ask("Change the code.")

    def ask(self, prompt):
        self.repo.hook("UserPromptSubmit.prompt", prompt=prompt)

    def stop(self, message, *, again=False, **changes):
        reply = self.repo.hook("Stop.after_block" if again else "Stop.first", last_assistant_message=message, **changes)
        assert "internal error" not in for_user(reply), for_user(reply)
        return reply

    def undo(self, *args, status=0):
        done = self.repo.handrail("undo", *args)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def snapshots(self):
        return json.loads(self.undo("--list", "--json"))["snapshots"]

    def everything(self):
        refs = "git for-each-ref; git stash list --format='%H %gs'; git ls-files --stage; git worktree list"
        return files_of(self.repo.root), files_of(self.repo.home / "side"), self.person(refs)
