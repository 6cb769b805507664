"""Show that `--check-races` finds the race in llama.cpp 7880's softmax, with both of its lines.

Its two reductions share one buffer, with no barrier after the first one's reads. That takes a row
longer than a warp, and so more than 32 tokens, with flash attention off.
"""

from __future__ import annotations

import re
import sys
from pathlib import Path

from run import TEXT, WORK, Case, Llama

CASE = Case("F16", "off", 64)
REPORT = re.compile(r"^simulator: race in kernel (.*), block .*\n  .*\n  .*\n", re.MULTILINE)


def main(package: Path) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    llama = Llama(package)
    (text := WORK / "text").write_text(TEXT)
    arguments = ("-m", llama.model(CASE), "-f", text, *CASE.flags(True))
    done = llama.start(["--check-races"], "llama-perplexity", *arguments, PTXC_SIM_ARCH="gfx1100")
    reports = list(REPORT.finditer(done.stderr))
    print(*(each[0] for each in reports), sep="", end="")
    found = [each for each in reports if "soft_max" in each[1] and each[0].count("PTX line") == 2]
    if done.returncode != 1 or not found:
        sys.exit(f"the race was not found; exit status {done.returncode}\n{done.stderr[-3000:]}")
    if len(found) < len(reports):
        sys.exit("other kernels than the softmax were reported")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
