"""The stub's declarations against the vendors' headers, by the compiler's account of both."""

import re
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from ptxc.runtime.api import facts
from ptxc.runtime.api.header import Header
from ptxc.runtime.api.interface import Interface
from ptxc.runtime.exports import DRIVER, LIBRARIES, SOURCES
from tests.tools import hip_headers, nvidia

OURS = ["-D_GNU_SOURCE", "-D__thread=", f"-I{SOURCES}"]
QUALIFIERS = {"DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type"}


def name_of(die):
    return die.attributes["DW_AT_name"].value.decode() if "DW_AT_name" in die.attributes else None


def type_of(die):
    """Through typedefs and qualifiers; None for void."""
    while "DW_AT_type" in die.attributes:
        die = die.get_DIE_from_attribute("DW_AT_type")
        if die.tag not in QUALIFIERS:
            return die
    return None


def size_of(die):
    if die.tag == "DW_TAG_array_type":
        bound = next(die.iter_children()).attributes.get("DW_AT_upper_bound")
        return size_of(type_of(die)) * (bound.value + 1 if bound else 0)
    size = die.attributes.get("DW_AT_byte_size")
    return size.value if size else 0


def layout(die, start=0, prefix=""):
    """The offset and size of each field, and of the whole under the empty name."""
    fields = {prefix.rstrip("."): (start, size_of(die))}
    if die.tag in ("DW_TAG_structure_type", "DW_TAG_union_type"):
        for member in die.iter_children():
            place = member.attributes.get("DW_AT_data_member_location")
            offset = start + (place.value if place else 0)
            fields |= layout(type_of(member), offset, f"{prefix}{name_of(member)}.")
    return fields


class Declarations:
    """The constants and structures that a C text declares."""

    def __init__(self, folder, text, flags):
        command = ["cc", "-w", *flags, "-g", "-c", "-fno-eliminate-unused-debug-types"]
        made = folder / "probe.o"
        subprocess.run([*command, "-o", made, "-x", "c", "-"], input=text, text=True, check=True)
        self.constants, self.structures = {}, {}
        with made.open("rb") as file:
            unit = next(ELFFile(file).get_dwarf_info().iter_CUs())
            for die in unit.get_top_DIE().iter_children():
                self._read(die, name_of(die) or "")

    def _read(self, die, name):
        if die.tag == "DW_TAG_enumeration_type":
            for each in die.iter_children():
                self.constants[name_of(each)] = each.attributes["DW_AT_const_value"].value
        elif die.tag in ("DW_TAG_typedef", "DW_TAG_structure_type"):
            kind = type_of(die) if die.tag == "DW_TAG_typedef" else die
            if kind and kind.tag == "DW_TAG_structure_type" and kind.has_children:
                self.structures[name] = layout(kind)


def differences(ours, theirs, pattern):
    """Of everything of ours whose name matches. A vendor's lacking it is a difference too."""
    found = {
        name: (value, theirs.constants.get(name))
        for name, value in ours.constants.items()
        if re.match(pattern, name) and value != theirs.constants.get(name)
    }
    for name, fields in ours.structures.items():
        for field, place in fields.items() if re.match(pattern, name) else ():
            other = theirs.structures.get(name, {}).get(field)
            if place != other and not field.endswith(("unread", "reserved")):
                found[f"{name}.{field}"] = (place, other)
    return found


def test_rocr(tmp_path):
    ours = Declarations(tmp_path, '#include "abi/hsa.h"', OURS)
    flags = [f"-I{hip_headers.install(7)}"]
    theirs = Declarations(tmp_path, "#include <hsa/hsa_ext_amd.h>", flags)
    # The event's fault is in a union that has no name.
    event = theirs.structures["hsa_amd_event_t"]
    event |= {name.replace("None.", ""): place for name, place in event.items()}
    assert differences(ours, theirs, "hsa_|HSA_") == {}


# What the stub passes through unchanged: each of CUDA's names, and HIP's.
PASSED_THROUGH = """
    cudaStreamNonBlocking cudaStreamPerThread cudaEventBlockingSync cudaEventDisableTiming
    cudaEventInterprocess cudaHostAllocPortable=hipHostMallocPortable
    cudaHostAllocMapped=hipHostMallocMapped cudaHostAllocWriteCombined=hipHostMallocWriteCombined
    cudaHostRegisterPortable cudaHostRegisterMapped cudaHostRegisterIoMemory
    cudaHostRegisterReadOnly cudaMemAttachGlobal cudaMemAttachHost cudaMemAttachSingle
    cudaCpuDeviceId cudaDeviceScheduleSpin cudaDeviceScheduleYield cudaDeviceScheduleBlockingSync
    cudaLimitStackSize cudaLimitPrintfFifoSize cudaLimitMallocHeapSize cudaMemAdviseSetReadMostly
    cudaMemAdviseUnsetReadMostly cudaMemAdviseSetPreferredLocation
    cudaMemAdviseUnsetPreferredLocation cudaMemAdviseSetAccessedBy cudaMemAdviseUnsetAccessedBy
    cudaMemPoolAttrReleaseThreshold cudaMemPoolAttrUsedMemHigh
    cudaMemPoolReuseFollowEventDependencies cudaStreamCaptureModeThreadLocal
    cudaStreamCaptureModeRelaxed cudaStreamCaptureStatusActive cudaStreamCaptureStatusInvalidated
    cudaMemAllocationTypePinned cudaMemLocationTypeDevice
    cudaMemAccessFlagsProtRead cudaMemAccessFlagsProtReadWrite cudaMemHandleTypePosixFileDescriptor
    CU_MEM_ALLOC_GRANULARITY_RECOMMENDED=hipMemAllocationGranularityRecommended
    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES=HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES
    CU_FUNC_ATTRIBUTE_NUM_REGS=HIP_FUNC_ATTRIBUTE_NUM_REGS CUDA_R_16F=HIP_R_16F
    CUDA_R_16BF=HIP_R_16BF CUDA_R_32F=HIP_R_32F CUDA_R_64F=HIP_R_64F CUDA_R_8I=HIP_R_8I
    CUDA_R_32I=HIP_R_32I CUDA_C_32F=HIP_C_32F CUDA_C_64F=HIP_C_64F
"""


def values(api):
    enums = (each for each in api.types.values() if isinstance(each, facts.Enum))
    members = {name: value for enum in enums for name, value in enum.members}
    return members | {name: each.value for name, each in api.constants.items()}


@pytest.mark.parametrize("rocm", [6, 7])
def test_what_passes_through_means_the_same_to_hip(rocm):
    pairs = [[*word.split("="), word.replace("cuda", "hip")][:2] for word in PASSED_THROUGH.split()]
    cuda = values(facts.load("cuda")) | values(facts.load("cudart")) | values(facts.load("cublas"))
    hip = values(facts.load("hip", rocm))
    assert [ours for ours, theirs in pairs if cuda[ours] != hip[theirs]] == []


@pytest.mark.parametrize("soname", ["libcudart.so.11.0", "libcudart.so.12"])
def test_the_generated_runtime_types_are_the_headers(soname, tmp_path):
    (library,) = (each for each in LIBRARIES if each.soname == soname)
    ours = Declarations(tmp_path, Header(Interface(library)).text(), OURS)
    flags = [f"-I{each}/include" for each in (nvidia.runtime(library.major), nvidia.toolkit())]
    theirs = Declarations(tmp_path, "#include <cuda_runtime_api.h>", flags)
    assert len(theirs.structures.keys() & ours.structures.keys()) > 30
    assert differences(theirs, ours, "cuda(?!Round)") == {}


def test_the_generated_hip_types_are_the_headers(tmp_path):
    """These headers are older than the facts, so only what custom code reads is compared."""
    ours = Declarations(tmp_path, Header(Interface(DRIVER)).text(), OURS)
    flags = ["-D__HIP_PLATFORM_AMD__", f"-I{hip_headers.install(6)}"]
    theirs = Declarations(tmp_path, "#include <hip/hip_runtime_api.h>", flags)
    used = (
        "hip(DeviceProp_t|PointerAttribute|KernelNodeParams|MemsetParams|MemPoolProps|Error[A-Z])"
    )
    assert differences(theirs, ours, used) == {}
    assert ours.structures["hipDeviceProp_tR0600"]["gcnArchName"][0] == 1160  # for ptxas
