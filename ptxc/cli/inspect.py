"""`ptxc inspect`: what an application holds and needs, and whether it will run."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import ptxc
from ptxc.application.inspection import THOROUGH_BYTES, Inspection, ModuleFacts
from ptxc.binaries import Contents, ptx_flag, scan
from ptxc.binaries.linkage import Linkage, library_of
from ptxc.cli import application_options as shared
from ptxc.cli import inspect_text, listing, options, terminal
from ptxc.diagnostics import Diagnostic, demangle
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
@options.jobs
def command(
    paths: list[Path],
    wants_json: bool,
    arch: Target | None,
    cc: int,
    allowed: shared.Allowed,
    thorough: bool,
    jobs: int | None,
) -> None:
    """Tell whether programs, libraries or packages will run, without compiling them.

    The exit status is 1 if an input is damaged, a module has no PTX, or a kernel would be refused.
    """
    target = options.target_or_default(arch)
    contents = scan(paths)
    images = list(contents.images.values())
    total = sum(image.ptx_size(cc) for image in images)
    with Compiler(jobs, cache=False) as compiler, terminal.ProgressBar("inspecting", total) as bar:
        inspection = Inspection(compiler, target, cc, thorough or total <= THOROUGH_BYTES)
        inspection.run(images, bar.advance)
    errors = [each for error in contents.errors for each in error.diagnostics] + inspection.errors
    document = _document(contents, inspection, errors, target, cc, allowed)
    if wants_json:
        click.echo(listing.as_json(document))
    else:
        inspect_text.show(document)
    terminal.show(errors)
    click.get_current_context().exit(0 if document["passed"] else 1)


def _document(
    contents: Contents,
    inspection: Inspection,
    errors: list[Diagnostic],
    target: Target,
    cc: int,
    allowed: shared.Allowed,
) -> dict[str, Any]:
    refusals = [_refusal(kernel, allowed) for _, kernel in inspection.refused]
    causes = listing.by_cause((each["message"], each) for each in refusals)
    bare = [
        {"name": module.name, "key": module.key, "allowed": allowed.module(module)}
        for module in (facts.module for facts in inspection.modules)
        if not module.ptx
    ]
    return {
        "static_runtime": any(linkage.static_runtime for linkage in contents.linkages),
        "format": FORMAT_VERSION,
        "ptxc": ptxc.__version__,
        "arch": str(target),
        "cc": shared.dotted(cc),
        "passed": not errors and all(each["allowed"] for each in [*refusals, *bare]),
        "kernels": sum(len(facts.kernels) for facts in inspection.modules),
        "checked_kernels": inspection.checked,
        "refused_kernels": len(refusals),
        "programs": [_program(linkage) for linkage in contents.linkages],
        "modules": [_module(facts) for facts in inspection.modules],
        "refusals": [{"cause": cause, "kernels": each} for cause, each in causes.items()],
        "machine_code_only": bare,
        "nvcc_flag": ptx_flag(cc) if bare else None,
        "errors": [error_entry(error) for error in errors],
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
        "target": facts.target or None,
        "ptx_version": facts.version and "{}.{}".format(*facts.version),
        "kernels": facts.kernels,
    }
