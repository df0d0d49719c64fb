"""The entry point. `handrail hook` runs on every tool call, so it skips the command-line library."""

import gc
import os
import sys


def main() -> None:
    if sys.argv[1:2] != ["hook"]:
        return _run_command()
    gc.disable()  # the process is gone before garbage could matter
    from handrail.bytecode import Bundle

    sys.meta_path.insert(0, bundle := Bundle())
    from handrail.commands.hook import HOOKED, hook

    if sys.argv[2:] not in ([], *(["--host", name] for name in HOOKED)):
        return _run_command()
    status = hook(*sys.argv[3:])
    bundle.save()
    os._exit(status)  # all is saved, and tearing down the interpreter takes a tenth of the hook's time


def _run_command() -> None:
    from handrail.commands.cli import app

    app(prog_name="handrail")


if __name__ == "__main__":
    main()
