"""The stub's own declarations against the vendors' headers, by the compiler's account of both."""

import re
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from ptxc.runtime import exports
from ptxc.runtime.exports import SOURCES
from tests.runtime_stub import building, update_exports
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


def passing(parameter):
    """Its size, and that of the number or pointer that it points at, if it does."""
    kind = type_of(parameter)
    target = type_of(kind) if kind.tag == "DW_TAG_pointer_type" else None
    scalars = ("DW_TAG_base_type", "DW_TAG_enumeration_type", "DW_TAG_pointer_type")
    return size_of(kind), size_of(target) if target and target.tag in scalars else None


class Declarations:
    """What a C text declares. Of its functions, those among `wanted`."""

    def __init__(self, folder, text, flags, wanted=(), types=True):
        def compiled(source, *options):
            command = ["cc", "-w", *flags, *options, "-x", "c", "-"]
            return subprocess.run(command, input=source, text=True, check=True, stdout=-1).stdout

        words = set(re.findall(r"\w+", compiled(text, "-E", "-P")))
        text += "".join(f"\n__typeof__({name}) *probe_{name};" for name in words & set(wanted))
        everything = ["-fno-eliminate-unused-debug-types"] if types else []
        compiled(text, "-g", "-c", *everything, "-o", folder / "probe.o")
        self.constants, self.structures, self.functions = {}, {}, {}
        with (folder / "probe.o").open("rb") as file:
            for die in (
                next(ELFFile(file).get_dwarf_info().iter_CUs()).get_top_DIE().iter_children()
            ):
                self._read(die, name_of(die) or "", types)

    def _read(self, die, name, types):
        if name.startswith("probe_"):
            parameters = type_of(type_of(die)).iter_children()
            self.functions[name.removeprefix("probe_")] = [passing(each) for each in parameters]
        elif types and die.tag == "DW_TAG_enumeration_type":
            for each in die.iter_children():
                self.constants[name_of(each)] = each.attributes["DW_AT_const_value"].value
        elif types and die.tag in ("DW_TAG_typedef", "DW_TAG_structure_type"):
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


def differing_calls(ours, theirs):
    def agree(mine, other):
        return len(mine) == len(other) and all(
            a == b and (None in (x, y) or x == y or x == 1)  # the stub's addresses are `char *`
            for (a, x), (b, y) in zip(mine, other, strict=True)
        )

    shared = ours.keys() & theirs.keys()
    return {
        name: (ours[name], theirs[name]) for name in shared if not agree(ours[name], theirs[name])
    }


def our_functions(folder, sources, stem, *flags):
    functions = {}
    for path in sorted(SOURCES.glob(sources)):
        wanted = exports.implemented()[stem]
        text = f'#include "{path}"'
        functions |= Declarations(folder, text, [*OURS, *flags], wanted, types=False).functions
    return functions


def macros_as_constants(*names):
    return "\nenum {" + ",".join(f"is_{name} = (long){name}" for name in names) + "};"


@pytest.mark.parametrize("rocm", [6, 7])
def test_hip(rocm, tmp_path):
    calls = re.findall(r"\b(hip[A-Z]\w+),", (SOURCES / "common" / "calls.def").read_text())
    marks = [f"HIP_LAUNCH_PARAM_{name}" for name in ("BUFFER_POINTER", "BUFFER_SIZE", "END")]
    ours = Declarations(
        tmp_path,
        '#include "driver/driver.h"\n'
        + "".join(f"__typeof__(*hip.{name}) {name};" for name in calls)
        + macros_as_constants(*marks),
        OURS,
        calls,
    )
    theirs = Declarations(
        tmp_path,
        "#include <hip/hip_runtime_api.h>" + macros_as_constants(*marks),
        ["-D__HIP_PLATFORM_AMD__", f"-I{hip_headers.install(rocm)}"],
        calls,
    )
    # HIP's name for the first is singular, and its second has padding for CUDA's reserved bytes.
    renamed = {"hipMemAllocationProp.requestedHandleTypes", "hipMemAllocationProp.allocFlags"}
    assert differences(ours, theirs, r"(is_)?(hip[A-Z]|HIP_)").keys() <= renamed
    assert theirs.functions.keys() == set(calls)
    assert differing_calls(ours.functions, theirs.functions) == {}
    assert theirs.structures["hipDeviceProp_tR0600"]["gcnArchName"][0] == 1160  # for ptxas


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
    cudaGraphNodeTypeKernel cudaGraphNodeTypeMemcpy cudaGraphNodeTypeMemset cudaGraphNodeTypeHost
    cudaGraphNodeTypeGraph cudaGraphNodeTypeEmpty cudaGraphNodeTypeWaitEvent
    cudaGraphNodeTypeMemFree cudaGraphExecUpdateErrorTopologyChanged
    cudaGraphExecUpdateErrorUnsupportedFunctionChange cudaGraphInstantiateFlagAutoFreeOnLaunch
    cudaGraphInstantiateFlagUseNodePriority cudaMemAllocationTypePinned cudaMemLocationTypeDevice
    cudaMemAccessFlagsProtRead cudaMemAccessFlagsProtReadWrite cudaMemHandleTypePosixFileDescriptor
    CU_MEM_ALLOC_GRANULARITY_RECOMMENDED=hipMemAllocationGranularityRecommended
    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES=HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES
    CU_FUNC_ATTRIBUTE_NUM_REGS=HIP_FUNC_ATTRIBUTE_NUM_REGS CUDA_R_16F=HIP_R_16F
    CUDA_R_16BF=HIP_R_16BF CUDA_R_32F=HIP_R_32F CUDA_R_64F=HIP_R_64F CUDA_R_8I=HIP_R_8I
    CUDA_R_32I=HIP_R_32I CUDA_C_32F=HIP_C_32F CUDA_C_64F=HIP_C_64F
"""


@pytest.mark.parametrize("rocm", [6, 7])
def test_what_passes_through_means_the_same_to_hip(rocm, tmp_path):
    pairs = [[*word.split("="), word.replace("cuda", "hip")][:2] for word in PASSED_THROUGH.split()]

    def values(side, headers, *flags):
        prints = "".join(f'printf("%ld\\n", (long){pair[side]});' for pair in pairs)
        text = "".join(f"#include <{name}>\n" for name in ("stdio.h", *headers))
        command = ["cc", *flags, "-x", "c", "-", "-o", tmp_path / "values"]
        subprocess.run(command, input=f"{text}int main() {{ {prints} }}", text=True, check=True)
        printed = subprocess.check_output(tmp_path / "values").split()
        return dict(zip((pair[0] for pair in pairs), printed, strict=True))

    cuda = values(
        0, ["cuda.h", "cuda_runtime_api.h", "library_types.h"], f"-I{nvidia.toolkit()}/include"
    )
    hip = ["hip/hip_runtime_api.h", "hip/library_types.h"]
    assert values(1, hip, "-D__HIP_PLATFORM_AMD__", f"-I{hip_headers.install(rocm)}") == cuda


def test_the_driver(tmp_path):
    marks = macros_as_constants(
        *("CU_STREAM_LEGACY", "CU_STREAM_PER_THREAD", "CU_LAUNCH_PARAM_END"),
        *("CU_LAUNCH_PARAM_BUFFER_POINTER", "CU_LAUNCH_PARAM_BUFFER_SIZE"),
    )
    ours = Declarations(tmp_path, '#include "abi/cuda.h"' + marks, OURS)
    defines = [
        name for name in ours.constants if re.match("CU_TRSF|CUDA_ARRAY3D|CU_DEVICE_CPU", name)
    ]
    theirs = Declarations(
        tmp_path,
        "#include <cuda.h>\n#include <cudaProfiler.h>" + marks + macros_as_constants(*defines),
        ["-D__CUDA_API_VERSION_INTERNAL", f"-I{nvidia.toolkit()}/include"],
        exports.implemented()["libcuda"],
    )
    theirs.constants |= {name: theirs.constants[f"is_{name}"] for name in defines}
    assert differences(ours, theirs, r"(is_)?CU") == {}
    assert len(theirs.functions) > 250
    assert differing_calls(our_functions(tmp_path, "driver/*.c", "libcuda"), theirs.functions) == {}


@pytest.mark.parametrize("major", [11, 12, 13])
def test_the_runtime(major, tmp_path):
    version = f"-DCUDART_MAJOR={major}"
    ours = Declarations(tmp_path, '#include "abi/cudart.h"', [*OURS, version])
    theirs = Declarations(
        tmp_path,
        "#include <cuda_runtime_api.h>\n#undef cudaGetDeviceProperties",
        [f"-I{folder}/include" for folder in (nvidia.runtime(major), nvidia.toolkit())],
        exports.implemented()["libcudart"],
    )
    properties = ours.structures["cudaDeviceProp"]
    if major == 11:  # it ends here, and the stub writes no further
        properties[""] = (0, properties["hostRegisterSupported"][0])
        properties = {name: at for name, at in properties.items() if at[0] < properties[""][1]}
    ours.structures["cudaDeviceProp"] = {k.replace("Hip", "Cuda"): v for k, v in properties.items()}
    assert differences(ours, theirs, "cuda") == {}
    assert len(theirs.functions) > 120
    functions = our_functions(tmp_path, "cudart/*.c", "libcudart", version)
    assert differing_calls(functions, theirs.functions) == {}


def test_blas_and_nvml(tmp_path):
    ours = Declarations(tmp_path, '#include "abi/blas.h"\n#include "abi/nvml.h"', OURS)
    implemented = exports.implemented()
    theirs = Declarations(
        tmp_path,
        "#define NVML_NO_UNVERSIONED_FUNC_DEFS\n#include <cublas_v2.h>\n#include <nvml.h>",
        [f"-I{nvidia.toolkit()}/include", f"-I{nvidia.library_headers()}"],
        implemented["libcublas"] | implemented["libnvidia-ml"],
    )
    assert differences(ours, theirs, "CUBLAS|CUDA_R|NVML|nvml") == {}
    functions = our_functions(tmp_path, "cublas/*.c", "libcublas")
    functions |= our_functions(tmp_path, "nvml/*.c", "libnvidia-ml")
    assert len(theirs.functions) > 40
    assert differing_calls(functions, theirs.functions) == {}

    text = "#include <hip/library_types.h>\n#include <hipblas-common/hipblas-common.h>"
    flags = ["-D__HIP_PLATFORM_AMD__", f"-I{hip_headers.install(7)}"]
    hipblas = Declarations(tmp_path, text, flags)
    assert differences(ours, hipblas, "HIP_R|HIPBLAS_(STATUS|COMPUTE|OP)") == {}


def test_the_calls_into_hipblas(tmp_path):
    source = SOURCES / "cublas" / "cublas.c"
    members = re.findall(r"^    X\((\w+),", source.read_text(), re.MULTILINE)
    names = {f"hipblas{member}" for member in members}
    text = "".join(f"\n__typeof__(*hipblas.{member}) hipblas{member};" for member in members)
    ours = Declarations(tmp_path, f'#include "{source}"{text}', OURS, names, types=False)
    lines = hip_headers.hipblas_declarations().splitlines()
    text = "".join(line for line in lines if re.search(r"(\w+)\(", line)[1] in names)
    text = f"#include <stdint.h>\ntypedef struct stream *hipStream_t;{text}"
    theirs = Declarations(tmp_path, text, [], names, types=False)
    assert ours.functions.keys() == theirs.functions.keys() == names != set()
    assert differing_calls(ours.functions, theirs.functions) == {}


def test_the_list_of_implemented_exports_is_current():
    """After adding a function, run `make exports`."""
    assert update_exports.implemented_in(building.stub()) == exports.implemented()
