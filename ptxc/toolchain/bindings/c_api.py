"""LLVM as a shared library, through its C API."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from ptxc.diagnostics import ToolchainError
from ptxc.targets import TRIPLE
from ptxc.toolchain.bindings import Machine

# From the enumerations of llvm-c/Core.h, Analysis.h and TargetMachine.h.
_INTERNAL_LINKAGE, _RETURN_STATUS, _PIC, _DEFAULT_CODE_MODEL = 8, 2, 2, 0
_ASSEMBLY, _OBJECT, _ERROR = 0, 1, 0
_HANDLER = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)
# These are given what llvmlite gives them.
_PASSES = {
    "instcombine": "function(instcombine<no-verify-fixpoint>)",
    "simplifycfg": "function(simplifycfg)",
    "sroa": "function(sroa<preserve-cfg>)",
}


class SharedLibrary:
    def __init__(self, path: Path) -> None:
        try:
            self._library = ctypes.CDLL(str(path))
        except OSError as error:
            raise ToolchainError(
                f"cannot load LLVM: {error}\n"
                f"  help: delete {path.parent} to have it downloaded again, or set "
                "PTXC_LLVM=llvmlite"
            ) from error
        self._machines: dict[Machine, c_void_p] = {}
        self._errors: list[str] = []
        self._handler = _HANDLER(self._note)
        for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"):
            self.call(f"InitializeAMDGPU{part}")

    def call(self, name: str, *arguments: object, result: Any = None) -> Any:
        function = getattr(self._library, f"LLVM{name}")
        function.restype = result
        return function(*arguments)

    def context(self) -> c_void_p:
        context = self.make("ContextCreate")
        self.call("ContextSetDiagnosticHandler", context, self._handler, None)
        return context

    def _note(self, diagnostic: int, _: object) -> None:
        if self.call("GetDiagInfoSeverity", c_void_p(diagnostic), result=c_int) == _ERROR:
            description = self.make("GetDiagInfoDescription", c_void_p(diagnostic))
            self._errors.append(self.take_text(description))

    def raise_errors(self) -> None:
        """LLVM 23 reports an error, such as too large a frame, and goes on to make broken code."""
        errors, self._errors = self._errors, []
        if errors:
            raise RuntimeError(errors[0])

    def make(self, name: str, *arguments: object) -> c_void_p:
        return c_void_p(self.call(name, *arguments, result=c_void_p))

    def check(self, name: str, *arguments: object, after: Sequence[object] = ()) -> None:
        """Call what returns true, and gives a message, when it fails."""
        message = c_void_p()
        failed = self.call(name, *arguments, byref(message), *after, result=c_int)
        said = self.take_text(message)
        self.raise_errors()
        if failed:
            raise RuntimeError(said)

    def take_text(self, message: c_void_p) -> str:
        text = ctypes.string_at(message).decode(errors="replace") if message else ""
        self.call("DisposeMessage", message)
        return text

    def take_bytes(self, buffer: c_void_p) -> bytes:
        size = self.call("GetBufferSize", buffer, result=c_size_t)
        data = ctypes.string_at(self.make("GetBufferStart", buffer), size)
        self.call("DisposeMemoryBuffer", buffer)
        return data

    def buffer(self, data: bytes) -> c_void_p:
        size = c_size_t(len(data))
        return self.make("CreateMemoryBufferWithMemoryRangeCopy", data, size, b"<string>")

    def machine(self, machine: Machine) -> c_void_p:
        if machine not in self._machines:
            target, triple = c_void_p(), TRIPLE.encode()
            self.check("GetTargetFromTriple", triple, byref(target))
            names = (triple, machine.processor.encode(), machine.features.encode())
            self._machines[machine] = self.make(
                "CreateTargetMachine", target, *names, machine.level, _PIC, _DEFAULT_CODE_MODEL
            )
        return self._machines[machine]

    def set_option(self, option: str) -> None:
        self.call("ParseCommandLineOptions", 2, (c_char_p * 2)(b"ptxc", option.encode()), b"")

    def parse(self, text: str) -> _Program:
        return _Program(self, text)


class _Program:
    def __init__(self, llvm: SharedLibrary, text: str) -> None:
        self._llvm, self._context, self._module = llvm, llvm.context(), c_void_p()
        buffer = llvm.buffer(text.encode())
        try:
            llvm.check("ParseIRInContext2", self._context, buffer, byref(self._module))
            llvm.check("VerifyModule", self._module, _RETURN_STATUS)
        except RuntimeError:
            self.close()
            raise
        finally:
            llvm.call("DisposeMemoryBuffer", buffer)

    def text(self) -> str:
        return self._llvm.take_text(self._llvm.make("PrintModuleToString", self._module))

    def bitcode(self) -> bytes:
        return self._llvm.take_bytes(self._llvm.make("WriteBitcodeToMemoryBuffer", self._module))

    def link(self, bitcode: bytes) -> None:
        llvm, other = self._llvm, c_void_p()
        buffer = llvm.buffer(bitcode)
        try:
            llvm.check("ParseIRInContext2", self._context, buffer, byref(other))
        finally:
            llvm.call("DisposeMemoryBuffer", buffer)
        failed = llvm.call("LinkModules2", self._module, other, result=c_int)
        llvm.raise_errors()
        if failed:
            raise RuntimeError("LLVM could not link two modules")

    def make_internal(self, functions: Iterable[str]) -> None:
        for name in functions:
            function = self._llvm.make("GetNamedFunction", self._module, name.encode())
            self._llvm.call("SetLinkage", function, _INTERNAL_LINKAGE)

    def run(self, passes: Sequence[str], machine: Machine) -> None:
        self._run(",".join(_PASSES.get(name, name) for name in passes), machine)

    def run_standard(self, machine: Machine, pair_floats: bool) -> None:
        self._run(f"default<O{machine.level}>", machine, pair_floats)

    def _run(self, pipeline: str, machine: Machine, pair_floats: bool = False) -> None:
        llvm = self._llvm
        options = llvm.make("CreatePassBuilderOptions")
        for name in ("LoopUnrolling", "LoopVectorization", "LoopInterleaving"):
            llvm.call(f"PassBuilderOptionsSet{name}", options, False)
        llvm.call("PassBuilderOptionsSetSLPVectorization", options, pair_floats)
        made = llvm.machine(machine)
        error = llvm.make("RunPasses", self._module, pipeline.encode(), made, options)
        llvm.call("DisposePassBuilderOptions", options)
        llvm.raise_errors()
        if error:
            raise RuntimeError(llvm.call("GetErrorMessage", error, result=c_char_p).decode())

    def code(self, machine: Machine) -> bytes:
        return self._emit(machine, _OBJECT)

    def assembly(self, machine: Machine) -> str:
        return self._emit(machine, _ASSEMBLY).decode(errors="replace")

    def _emit(self, machine: Machine, kind: int) -> bytes:
        llvm, output = self._llvm, c_void_p()
        made = llvm.machine(machine)
        llvm.call("SetTargetMachineAsmVerbosity", made, kind == _ASSEMBLY)
        arguments = (made, self._module, kind)
        llvm.check("TargetMachineEmitToMemoryBuffer", *arguments, after=[byref(output)])
        return llvm.take_bytes(output)

    def close(self) -> None:
        """The context owns the module."""
        if self._context:
            self._llvm.call("ContextDispose", self._context)
        self._context = c_void_p()
