"""`ptxc inspect`: what an application holds and needs, and whether it will run."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import ptxc
from ptxc.application import backends, libraries
from ptxc.application.answer import YES, Findings, judge
from ptxc.application.inspection import THOROUGH_BYTES, Inspection, ModuleFacts
from ptxc.application.runtimes import Runtime, runtimes
from ptxc.binaries import Contents, ptx_flag, scan
from ptxc.binaries.capability import needed_cc
from ptxc.binaries.linkage import Linkage, library_of
from ptxc.cli import application_options as shared
from ptxc.cli import inspect_text, listing, options, terminal
from ptxc.diagnostics import demangle
from ptxc.driver.compiler import Compiler
from ptxc.driver.job import Kernel
from ptxc.driver.report import error_entry
from ptxc.runtime import exports
from ptxc.targets import Target

FORMAT_VERSION = 1


@click.command("inspect")
@shared.paths
@click.option("--json", "wants_json", is_flag=True, help="Print everything as JSON.")
@click.option(
    "--arch",
    type=options.ARCH,
    help="The target to judge for. [default: this machine's AMD GPU, else gfx1100]",
)
@shared.cc
@shared.allow
@click.option("--thorough", is_flag=True, help="Check every kernel, however large the input.")
@click.option("--strict", is_flag=True, help="Exit 1 unless the answer is that all of it will run.")
@options.jobs
def command(
    paths: list[Path],
    wants_json: bool,
    arch: Target | None,
    cc: int,
    allowed: shared.Allowed,
    thorough: bool,
    strict: bool,
    jobs: int | None,
) -> None:
    """Tell whether programs, libraries or packages will run, without compiling them.

    The answer covers the libraries that they bring. Without --strict, the exit status is 1 if a
    named input is damaged, has a module with no PTX, or has a kernel that would be refused.
    """
    target = options.target_or_default(arch)
    contents = scan(paths)
    brought = libraries.follow(contents, paths)
    with Compiler(jobs, cache=False) as compiler:
        own = _inspected(contents, Inspection(compiler, target, cc, thorough), cc)
        others = _inspected(brought.contents, Inspection(compiler, target, cc, thorough), cc)
    images = [*contents.images.values(), *brought.contents.images.values()]
    linkages = [*contents.linkages, *brought.contents.linkages]
    findings = Findings(
        linkages,
        list(runtimes(linkages)),
        brought.libraries,
        [own, others],
        [*own.errors, *others.errors],
        tuple(map(str, paths)) if contents == Contents() else (),
        cc if shared.is_given("cc") else needed_cc(images, cc),
        allowed.kernel,
        allowed.module,
    )
    answer, obstacles = judge(findings)
    document = {
        "format": FORMAT_VERSION,
        "ptxc": ptxc.__version__,
        "arch": str(target),
        "cc": shared.dotted(cc),
        **_part(contents, own, cc, allowed),
        "libraries": [_library(each) for each in brought.libraries],
        "brought": _part(brought.contents, others, cc, allowed),
        "runtimes": [_runtime(each) for each in findings.runtimes],
        "rocm_libraries": [_rocm_library(each) for each in backends.needed(linkages)],
        "reported_cc": shared.dotted(findings.cc),
        "answer": answer,
        "obstacles": [asdict(each) for each in obstacles],
    }
    terminal.show(findings.errors)
    if wants_json:
        click.echo(listing.as_json(document))
    else:
        inspect_text.show(document)
    click.get_current_context().exit(int(not document["passed"] or (strict and answer != YES)))


def _inspected(contents: Contents, inspection: Inspection, cc: int) -> Inspection:
    images = list(contents.images.values())
    total = sum(image.ptx_size(cc) for image in images)
    inspection.thorough |= total <= THOROUGH_BYTES
    inspection.errors += (each for error in contents.errors for each in error.diagnostics)
    with terminal.ProgressBar("inspecting", total) as bar:
        inspection.run(images, bar.advance)
    return inspection


def _part(
    contents: Contents, inspection: Inspection, cc: int, allowed: shared.Allowed
) -> dict[str, Any]:
    """What the named inputs hold, or what their libraries do."""
    refusals = [_refusal(kernel, allowed) for _, kernel in inspection.refused]
    causes = listing.by_cause((each["message"], each) for each in refusals)
    bare = [
        {
            "name": module.name,
            "key": module.key,
            "allowed": allowed.module(module),
            "lto_ir": module.lto_ir,
        }
        for module in (facts.module for facts in inspection.modules)
        if not module.ptx
    ]
    return {
        "static_runtime": any(linkage.static_runtime for linkage in contents.linkages),
        "passed": not inspection.errors and all(each["allowed"] for each in [*refusals, *bare]),
        "kernels": sum(len(facts.kernels) for facts in inspection.modules),
        "checked_kernels": inspection.checked,
        "refused_kernels": len(refusals),
        "programs": [_program(linkage) for linkage in contents.linkages],
        "modules": [_module(facts) for facts in inspection.modules],
        "refusals": [{"cause": cause, "kernels": each} for cause, each in causes.items()],
        "machine_code_only": bare,
        "nvcc_flag": ptx_flag(cc) if bare else None,
        "errors": [error_entry(error) for error in inspection.errors],
    }


def _library(library: libraries.Library) -> dict[str, Any]:
    path = library.path and str(library.path)
    return {"name": library.name, "needed_by": library.user, "path": path}


def _rocm_library(need: backends.Need) -> dict[str, Any]:
    return {
        "name": need.backend.title,
        "serves": need.stems,
        "package": need.backend.package,
        "path": need.path and str(need.path),
    }


def _runtime(runtime: Runtime) -> dict[str, Any]:
    return {
        "path": runtime.path,
        "static": runtime.static,
        "release": runtime.release or None,
        "redirected": not runtime.problem,
    }


def _refusal(kernel: Kernel, allowed: shared.Allowed) -> dict[str, Any]:
    return {
        "name": kernel.name,
        "demangled": demangle(kernel.name),
        "allowed": allowed.kernel(kernel.name),
        **error_entry(kernel.errors[0]),
    }


def _program(linkage: Linkage) -> dict[str, Any]:
    implemented = exports.implemented()
    return {
        "path": linkage.name,
        "kind": linkage.format,
        "static_runtime": linkage.static_runtime,
        "libraries": linkage.libraries,
        "missing_libraries": [name for name in linkage.libraries if not exports.provided(name)],
        "static_libraries": linkage.static_libraries,
        "imports": linkage.imports,
        "missing_imports": [
            symbol
            for symbol in linkage.imports
            if symbol not in implemented.get(library_of(symbol), ())
        ],
    }


def _module(facts: ModuleFacts) -> dict[str, Any]:
    module = facts.module
    return {
        "name": module.name,
        "key": module.key,
        "link": facts.image.key if facts.image.key != module.key else None,
        "ptx_targets": list(dict.fromkeys(f"sm_{ptx.target}{ptx.suffix}" for ptx in module.ptx)),
        "machine_code": module.machine_code,
        "lto_ir": module.lto_ir,
        "target": facts.target or None,
        "ptx_version": facts.version and "{}.{}".format(*facts.version),
        "kernels": facts.kernels,
    }
