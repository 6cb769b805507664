"""An offline compiler from NVIDIA PTX to AMD GPU code objects.

The names in `__all__` are the public API; every submodule is internal.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ptxc.diagnostics import Diagnostic, PtxError, ToolchainError

if TYPE_CHECKING:
    from ptxc.driver.api import CodeObject, KernelInfo, compile

__version__ = "0.2.0"
__all__ = ["CodeObject", "Diagnostic", "KernelInfo", "PtxError", "ToolchainError", "compile"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load the driver on first use: every worker and every command imports this package."""
        if name not in __all__:
            raise AttributeError(f"module 'ptxc' has no attribute {name!r}")
        from ptxc.driver import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
