"""A small CUDA program. It launches one kernel, and prints what it ran on as a line of JSON."""

from __future__ import annotations

import ctypes as c
import json
import os
import re
import struct
import sys
from pathlib import Path

from ptxc.conformance.cases import Arg, Case
from ptxc.conformance.cuda import Cuda
from ptxc.conformance.worker import DeviceError

PTX = """.version 7.0
.target sm_80
.address_size 64
.visible .entry trial(.param .u64 to) {
    .reg .b64 at;
    .reg .b32 thread;
    ld.param.u64 at, [to];
    mov.u32 thread, %tid.x;
    mad.wide.u32 at, thread, 4, at;
    st.u32 [at], thread;
    ret;
}
"""
_THREADS = 64
_HOST_ATOMICS = 15  # hipDeviceAttributeHostNativeAtomicSupported


def _hip_facts() -> dict[str, object]:
    """From the HIP that the stub has opened."""
    maps = Path("/proc/self/maps").read_text(errors="replace")
    path = re.findall(r"/.*libamdhip64.*", maps) or [os.environ["PTXC_HIP_LIBRARY"]]
    hip, version, device, atomics = c.CDLL(path[0]), c.c_int(), c.c_int(), c.c_int()
    hip.hipRuntimeGetVersion(c.byref(version))
    hip.hipGetDevice(c.byref(device))
    hip.hipDeviceGetAttribute(c.byref(atomics), _HOST_ATOMICS, device)
    release = f"{version.value // 10**7}.{version.value // 10**5 % 100}"
    return {"hip": f"{release}, {path[0]}", "has_atomics": bool(atomics.value)}


def main() -> None:
    numbers = struct.pack(f"<{_THREADS}I", *range(_THREADS))
    buffer = Arg(True, bytes(len(numbers)))
    try:
        cuda = Cuda()
        after = cuda.launch(Case("", "", PTX, "trial", (1, 1, 1), (_THREADS, 1, 1), 0, (buffer,)))
        facts = {"name": cuda.name()} | _hip_facts()
    except (DeviceError, OSError) as error:
        sys.exit(str(error))
    if after != (numbers,):
        sys.exit("the trial kernel gave a wrong result")
    print(json.dumps(facts))


if __name__ == "__main__":
    main()
