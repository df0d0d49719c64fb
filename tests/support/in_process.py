"""handrail's inside, in the environment of the test that calls it."""

from functools import cache

from handrail.hosts import registry
from handrail.policy.compiler import compile_policy
from handrail.policy.registry import built_in_guards
from handrail.repo.files import read_text
from handrail.repo.project import find_project
from handrail.service.context import make_context, process_environment
from handrail.shell import walk

BUILT_IN = [guard.name for guard in built_in_guards().values() if not guard.named]
_compiled = cache(compile_policy)


def context_in(folder):
    env = process_environment().replace(cwd=str(folder))
    project = find_project(".", env)
    return make_context(project, _compiled(read_text(project.policy_file), "")[1], env)


def receive(host, payload):
    return registry.receive(host, payload, process_environment())


def read_script(line, cwd, disk=None):
    return walk.read_script(line, cwd, process_environment(), disk)
