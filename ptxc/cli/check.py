"""`ptxc check`: compare what PTX files compile to with the reference IR beside them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import click

from ptxc import grammar
from ptxc.cli import options, terminal
from ptxc.diagnostics import PtxError
from ptxc.driver import sources
from ptxc.driver.compiler import Compiler
from ptxc.driver.job import CompiledModule, Job, Options
from ptxc.files import write_output
from ptxc.reference import files
from ptxc.reference.verdicts import Verdict, judge, junit
from ptxc.targets import DEFAULT, Target


@click.command("check")
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(True, path_type=Path)
)
@click.option("--arch", type=options.ARCH, default=DEFAULT, show_default=True, help="The target.")
@click.option("--update", is_flag=True, help="Write the references instead of comparing.")
@click.option("--junit", "junit_path", metavar="FILE", help="Write the results as JUnit XML.")
@options.jobs
def command(
    paths: tuple[Path, ...], arch: Target, update: bool, junit_path: str | None, jobs: int | None
) -> None:
    """Compare the LLVM IR of each x.ptx with the reference x.ll beside it.

    x.ARCH.ll is taken where it exists. Folders are searched for .ptx files. Value names, comments
    and the order of declarations do not count. The exit status is 1 on a difference, a missing
    reference or a file that does not compile.
    """
    inputs = list(dict.fromkeys(file for path in paths for file in _ptx_files(path)))
    verdicts: dict[Path, Verdict] = {}

    def readable() -> Iterator[Job]:
        for path in inputs:
            try:
                data = sources.read_file(str(path))
                outline = sources.outline_of(data, str(path))
                lines = grammar.decode_source(data, str(path)).split("\n")
            except PtxError as error:
                verdicts[path] = Verdict(path, "does not compile", str(error))
            else:
                yield Job(outline, arch, Options(emit="llvm"), tag=lines)

    with (
        Compiler(jobs, cache=False) as compiler,
        terminal.ProgressBar("checking", len(inputs)) as bar,
    ):
        for module in compiler.compile_all(readable(), lambda _, part: bar.advance(part)):
            verdict = _verdict(module, update)
            verdicts[verdict.source] = verdict
    failures = [verdicts[path] for path in inputs if verdicts[path].problem]
    for failure in failures:
        click.echo(f"{failure.source}: {failure.problem}\n{failure.details}")
    passed = len(inputs) - len(failures)
    click.echo(f"{passed} {'updated' if update else 'passed'}, {len(failures)} failed")
    if junit_path:
        Path(junit_path).parent.mkdir(parents=True, exist_ok=True)
        write_output(junit_path, junit([verdicts[path] for path in inputs], arch))
    click.get_current_context().exit(1 if failures else 0)


def _ptx_files(path: Path) -> list[Path]:
    if not path.is_dir():
        if path.suffix == ".ll":
            raise click.UsageError(f"{path} is a reference; name the PTX file beside it")
        return [path]
    found = [
        file
        for folder, _, names in os.walk(path, onerror=_raise)
        for name in names
        if (file := Path(folder, name)).suffix.lower() == ".ptx" and file.is_file()
    ]
    if not found:
        raise click.ClickException(f"there is no .ptx file under {path}")
    return sorted(found)


def _raise(error: OSError) -> None:
    raise error


def _verdict(module: CompiledModule, update: bool) -> Verdict:
    job = module.job
    source, lines = Path(job.outline.path), job.tag
    assert isinstance(lines, list)
    if module.code is None or module.diagnostics:
        return Verdict(source, "does not compile", str(PtxError(*module.diagnostics)))
    try:
        if not update:
            return judge(source, lines, module.code.decode(), job.target)
        text = files.render(module.code.decode(), lines, job.target)
        write_output(files.path_to_write(source, job.target), text.encode())
    except PtxError as error:
        return Verdict(source, "its reference cannot be used", str(error))
    except OSError as error:
        return Verdict(source, "its reference cannot be used", f"  {terminal.describe(error)}")
    return Verdict(source)
