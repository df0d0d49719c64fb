"""The entry point. `handrail hook` runs on every tool call, so it skips the command-line library."""

import gc
import sys

from handrail.hosts import HOSTS


def main() -> None:
    if sys.argv[1:] in (["hook"], *(["hook", "--host", name] for name in (*HOSTS, "git"))):
        gc.disable()  # the process is gone before garbage could matter
        from handrail.commands.hook import hook

        hook(*sys.argv[3:])
    else:
        from handrail.commands.cli import app

        app(prog_name="handrail")


if __name__ == "__main__":
    main()
