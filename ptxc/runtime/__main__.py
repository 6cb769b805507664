"""`python -m ptxc.runtime PATH` builds the stub's library there. The audit module runs this."""

import sys
from pathlib import Path

from ptxc.diagnostics import ToolchainError
from ptxc.runtime import build
from ptxc.runtime.exports import LIBRARIES


def main(path: Path) -> None:
    folder = path.parents[1]
    if not folder.name.startswith(build.identity(build.stub_sources())):
        raise ToolchainError("ptxc has changed since this program was started: start it again")
    wanted = [library for library in LIBRARIES if path.name in library.sonames]
    build.add_libraries(folder, wanted, lambda text: print(text, file=sys.stderr))


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except (ToolchainError, OSError) as error:
        sys.exit(f"ptxc: error: cannot build {sys.argv[1]}: {error}")
