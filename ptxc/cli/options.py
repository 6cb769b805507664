"""The options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ptxc.cli import terminal
from ptxc.targets import DEFAULT, TARGETS, Target, TargetError, parse_target

if TYPE_CHECKING:
    from ptxc.driver.compiler import Compiler

_Command = TypeVar("_Command", bound=Callable[..., object])


class _Arch(click.ParamType):  # type: ignore[type-arg]  # not generic in click 8.2
    name = "arch"

    def convert(
        self, value: str | Target, param: click.Parameter | None, ctx: click.Context | None
    ) -> Target:
        try:
            return value if isinstance(value, Target) else parse_target(value)
        except TargetError as error:
            self.fail(str(error), param, ctx)


ARCH = _Arch()

jobs = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Worker processes. [default: the cores that this process may use]",
)
no_cache = click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
cooperative = click.option(
    "--cooperative",
    "always_cooperative",
    type=click.Choice(["auto", "always"]),
    default="auto",
    callback=lambda ctx, param, choice: choice == "always",
    help="Schedule cooperatively the kernels that need it (default), or all that may wait.",
)


def toolchain(command: _Command) -> _Command:
    """Add `--linker` and `--device-libs`."""
    linker = click.option("--linker", metavar="FILE", help="The ld.lld to use. [env: PTXC_LINKER]")
    libraries = click.option(
        "--device-libs",
        metavar="DIR",
        help="The folder of ocml.bc and ockl.bc. [env: PTXC_DEVICE_LIBS]",
    )
    return linker(libraries(command))


def compiler(flags: dict[str, Any]) -> Compiler:
    """The compiler that the values of `jobs`, `no_cache` and `toolchain` describe."""
    from ptxc.driver.compiler import Compiler

    return Compiler(
        flags["jobs"],
        cache=not flags["no_cache"],
        linker=flags["linker"],
        device_libs=flags["device_libs"],
        warn=terminal.warn,
    )


def target_or_default(target: Target | None) -> Target:
    """The target that was asked for; else the default, which is announced."""
    if target is not None:
        return target
    from ptxc.toolchain import rocm

    if target := rocm.machine_target():
        reason = "this machine's GPU"
    else:
        target, found = TARGETS[DEFAULT], rocm.gpus()
        reason = f"this machine's {found[0]} is not supported" if found else "no AMD GPU was found"
    terminal.say(f"ptxc: the target is {target} ({reason}); --arch chooses another")
    return target
