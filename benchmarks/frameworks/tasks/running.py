"""Runs a file's tasks in one process, as starting a framework costs more than most tasks do."""

import sys
import traceback
from collections.abc import Callable

_TASKS: dict[str, Callable[[], None]] = {}


def task(function: Callable[[], None]) -> Callable[[], None]:
    _TASKS[function.__name__] = function
    return function


def run_tasks() -> None:
    """Those that the command line names, or all."""
    names = sys.argv[1:] or list(_TASKS)
    if unknown := set(names) - set(_TASKS):
        sys.exit(f"no task {', '.join(sorted(unknown))}; there are {', '.join(_TASKS)}")
    failed = False
    for name in names:
        try:
            _TASKS[name]()
        except Exception:
            traceback.print_exc()
            print(f"  {name}: FAILED", flush=True)
            failed = True
        else:
            print(f"  {name}: passed", flush=True)
    sys.exit(failed)
