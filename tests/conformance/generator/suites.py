"""What each suite is made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from tests.conformance.cases import Case
from tests.conformance.generator import (
    address_routes,
    cuda_programs,
    linkage,
    old_ptx,
    random_kernels,
    tensor_copies,
    wgmma,
    wmma,
)
from tests.conformance.generator import references as reference_forms
from tests.conformance.generator import waiting as waiting_kernels
from tests.conformance.generator.form import Form, case
from tests.conformance.generator.forms import (
    boundaries,
    floats,
    images,
    integers,
    matrices,
    memory,
    video,
    warps,
)

RANDOM_KERNELS = 300
WAITING_KERNELS = 2112
# It takes the cosine of millions, where the fast one has no stated error. fast_math.cu stands in.
_UNBOUNDED = "libdevice f32 -use_fast_math"
# NVIDIA's debug build leaves a shared array 16 bytes off its declared alignment.
_MISALIGNED = "alignments and tags in addresses -G"


def _forms(seed: int, *families: Callable[[], Iterable[Form]]) -> Iterator[Case]:
    forms = {form.name: form for family in families for form in family()}
    return (case(form, seed) for form in forms.values())


def instructions(seed: int) -> Iterator[Case]:
    return _forms(
        seed,
        integers.integer,
        floats.compare,
        floats.floating,
        floats.convert,
        video.video,
        warps.warp,
        memory.memory,
        matrices.matrix,
    )


def edges(seed: int) -> Iterator[Case]:
    yield from _forms(
        seed,
        integers.integer_limits,
        boundaries.boundaries,
        boundaries.mixed_flushing,
        video.video_parts,
        warps.rare_warp_forms,
        memory.rare_atomics,
    )
    yield from linkage.cases(seed)


def matrix(seed: int) -> Iterator[Case]:
    yield from _forms(seed, matrices.mma_modifiers, matrices.mma_flows, matrices.sparse)
    yield from wmma.cases(seed)
    yield from cuda_programs.from_file("matrices", seed)


def textures(seed: int) -> Iterator[Case]:
    yield from _forms(
        seed,
        images.formats,
        images.addressing,
        images.gathers,
        images.mipmaps,
        images.queries,
        images.surfaces,
    )
    yield from images.two_textures(seed)


def references(seed: int) -> Iterator[Case]:
    return reference_forms.cases(seed)


def old(seed: int) -> Iterator[Case]:
    return old_ptx.cases(seed)


def programs(seed: int) -> list[Case]:
    return cuda_programs.from_file("programs", seed)


def kernels(seed: int) -> Iterator[Case]:
    for name in ("schedule", "asynchronous", "runtime"):
        yield from cuda_programs.from_file(name, seed)


def idioms(seed: int) -> Iterator[Case]:
    for name in ("waits", "pointers", "libraries"):
        for flags in ([], ["-G"]):
            made = cuda_programs.from_file(name, seed, flags)
            yield from (one for one in made if one.name != _MISALIGNED)


def builds(seed: int) -> Iterator[Case]:
    """Programs under other flags of nvcc, where these change the PTX."""
    plain = {made.ptx for made in programs(seed)}
    for flag, group, names in (
        ("-G", "debug", ["programs", "schedule"]),
        ("-lineinfo", "lineinfo", ["programs"]),
        ("-use_fast_math", "fastmath", ["programs", "fast_math"]),
    ):
        for name in names:
            made = cuda_programs.from_file(name, seed, [flag])
            yield from (
                replace(one, group=group)
                for one in made
                if one.ptx not in plain and one.name != _UNBOUNDED
            )


def random(seed: int) -> list[Case]:
    return cuda_programs.cases(random_kernels.source(seed, RANDOM_KERNELS), seed)


def hazards(seed: int) -> list[Case]:
    return cuda_programs.from_file("hazards", seed)


def addresses(seed: int) -> Iterator[Case]:
    yield from cuda_programs.from_file("addresses", seed)
    yield from address_routes.cases(seed)


def waiting(seed: int) -> Iterator[Case]:
    return waiting_kernels.cases(seed, WAITING_KERNELS)


def hopper(seed: int) -> Iterator[Case]:
    # No other suite needs Triton.
    from tests.conformance.generator import triton_kernels

    yield from tensor_copies.cases(seed)
    yield from wgmma.cases(seed)
    yield from triton_kernels.cases(seed)


_OF_FORMS = (instructions, edges, matrix, textures, references, old)
_OF_PROGRAMS = (programs, kernels, idioms, builds, random, hazards, addresses, waiting, hopper)
SUITES = {make.__name__: make for make in (*_OF_FORMS, *_OF_PROGRAMS)}
