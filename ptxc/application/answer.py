"""Whether an application will run, from what was found in it and in its libraries."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ptxc.application.inspection import Inspection, ModuleFacts
from ptxc.application.libraries import Library
from ptxc.application.runtimes import Runtime, needs_no_judging
from ptxc.binaries import Module, way_to_ptx
from ptxc.binaries.capability import cc_without_cubin, has_cubin_for
from ptxc.binaries.linkage import Linkage, is_nvidias, library_of, works_as_it_is
from ptxc.diagnostics import Diagnostic, demangle
from ptxc.runtime import exports

YES, PARTLY, NO = "yes", "partly", "no"


@dataclass(frozen=True)
class Obstacle:
    kind: str
    what: str  # of the names, as it follows "It will run, except for"
    names: tuple[str, ...]
    help: str = ""
    fatal: bool = False


@dataclass(frozen=True)
class Findings:
    linkages: list[Linkage]
    runtimes: list[Runtime]
    libraries: list[Library]
    inspections: list[Inspection]
    errors: list[Diagnostic]
    barren: tuple[str, ...]  # the inputs, if they hold nothing at all to judge
    cc: int  # as the device will report it
    allows_kernel: Callable[[str], bool]
    allows_module: Callable[[Module], bool]

    @property
    def facts(self) -> list[ModuleFacts]:
        found = (facts for each in self.inspections for facts in each.modules)
        return [facts for facts in found if not needs_no_judging(_file_of(facts.module))]

    @property
    def modules(self) -> list[Module]:
        return [facts.module for facts in self.facts]

    @property
    def refused(self) -> list[tuple[str, str]]:
        """Each kernel after its image's key."""
        images = {facts.image.key for facts in self.facts}
        found = (refusal for each in self.inspections for refusal in each.refused)
        return [(image.key, kernel.name) for image, kernel in found if image.key in images]

    def uses(self, stem: str) -> bool:
        return any(
            any(name.startswith(stem) for name in each.libraries)
            or any(library_of(symbol) == stem for symbol in each.imports)
            for each in self.linkages
        )


def judge(findings: Findings) -> tuple[str, list[Obstacle]]:
    """The answer, and what stands in the way, the worst first."""
    stuck = [each for each in findings.runtimes if each.problem]
    code = [
        *_windows(findings),
        *(Obstacle("runtime", each.problem, (each.path,), each.help) for each in stuck),
        *_without_ptx(findings),
        *_refused(findings),
        *_unread(findings),
    ]
    obstacles = [*_absent(findings), *code, *_unimplemented(findings)]
    obstacles = sorted(filter(lambda each: each.names, obstacles), key=lambda each: not each.fatal)
    hopeless = any(each.names for each in code) and not _has_usable_kernel(findings, stuck)
    if hopeless or any(each.fatal for each in obstacles):
        return NO, obstacles
    return PARTLY if obstacles else YES, obstacles


def _has_usable_kernel(findings: Findings, stuck: list[Runtime]) -> bool:
    lost = {each.path for each in stuck}
    lost |= {each.name for each in findings.linkages if each.format == "pe"}
    if findings.uses("libnvrtc") and not lost:
        return True  # it makes kernels as it runs
    refused = set(findings.refused)
    return any(
        (facts.image.key, name) not in refused
        for facts in findings.facts
        if _file_of(facts.module) not in lost
        for name in facts.kernels
    )


def _file_of(module: Module) -> str:
    return module.name.rpartition("#")[0]


def _windows(findings: Findings) -> Iterator[Obstacle]:
    names = tuple(each.name for each in findings.linkages if each.format == "pe")
    yield Obstacle("windows", "Windows binaries", names, "the stub runs on Linux only")


def _absent(findings: Findings) -> Iterator[Obstacle]:
    for fatal, what in (
        (True, "libraries that the loader will not find"),
        (False, "libraries that were not found, and so not judged"),
    ):
        names = tuple(
            f"{each.name} (for {each.user})"
            for each in findings.libraries
            if each.path is None and each.essential == fatal
        )
        advice = "install them, set LD_LIBRARY_PATH as for a run, or name their folder too"
        yield Obstacle("library_not_found", what, names, advice, fatal)


def _without_ptx(findings: Findings) -> Iterator[Obstacle]:
    bare = [each for each in findings.modules if not each.ptx and not findings.allows_module(each)]
    advice = way_to_ptx(findings.cc)
    if not findings.uses("libnvJitLink"):
        names = tuple(each.name for each in bare if each.lto_ir)
        way = f"it runs only where the program links it with nvJitLink; other {advice}"
        yield Obstacle("lto_ir", "modules with LTO IR and no PTX", names, way)
    bare = [each for each in bare if not each.lto_ir]

    # A program that ships files of both kinds takes a cubin if one suits the device.
    targets = [each.cubin_target for each in bare if each.cubin_target]
    texts = [each for each in findings.modules if each.ptx and not each.machine_code]
    if targets and texts:
        cubins = tuple(each.name for each in bare if each.cubin_target)
        lowest = min(ptx.target for each in texts for ptx in each.ptx)
        if (cc := cc_without_cubin(targets, lowest)) is not None:
            bare = [each for each in bare if not each.cubin_target]
            if has_cubin_for(findings.cc, targets):
                way = f"pass --cc {cc // 10}.{cc % 10}, for which it has no cubin"
                yield Obstacle("cubin", "cubins that it may take in place of its PTX", cubins, way)
    names = tuple(each.name for each in bare)
    yield Obstacle("machine_code", "modules with machine code and no PTX", names, advice)


def _refused(findings: Findings) -> Iterator[Obstacle]:
    kernels = (name for _, name in findings.refused)
    names = (demangle(name) for name in dict.fromkeys(kernels) if not findings.allows_kernel(name))
    yield Obstacle("refused_kernels", "kernels that would be refused", tuple(names))


def _unread(findings: Findings) -> Iterator[Obstacle]:
    names = tuple(dict.fromkeys(error.path for error in findings.errors))
    yield Obstacle("unread", "input that could not be read", names)
    yield Obstacle("nothing", "input with no program, library or module in it", findings.barren)


def _unimplemented(findings: Findings) -> Iterator[Obstacle]:
    linux = [
        each
        for each in findings.linkages
        if each.format != "pe" and not needs_no_judging(each.name)
    ]
    libraries = {
        name
        for each in linux
        for name in each.libraries
        if is_nvidias(name) and not exports.stand_in(name) and not works_as_it_is(name)
        if not name.startswith("libcudart")
    }
    imports = {(library_of(symbol), symbol) for each in linux for symbol in each.imports}
    implemented = exports.implemented()
    libraries |= {
        stem
        for stem, _ in imports
        if stem not in implemented and not works_as_it_is(stem)
        if not any(name.startswith(stem) for name in libraries)
    }
    what = "calls into NVIDIA's libraries that the stub lacks"
    advice = "the stub has no stand-in for these; the program runs as far as it does without them"
    yield Obstacle("missing_libraries", what, tuple(sorted(libraries)), advice)
    copies = tuple(f"{stem} (in {each.name})" for each in linux for stem in each.static_libraries)
    what = "calls into NVIDIA's libraries that are linked statically, which the stub cannot replace"
    yield Obstacle("static_libraries", what, copies, "get a build that links the shared libraries")
    # A name that only looks like CUDA's is the program's own.
    lacking = {stem: set(exports.exported(stem)) - have for stem, have in implemented.items()}
    calls = tuple(sorted(symbol for stem, symbol in imports if symbol in lacking.get(stem, ())))
    yield Obstacle("missing_imports", 'calls that return "not supported"', calls)
