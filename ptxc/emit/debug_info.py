"""Line tables: the CUDA source's lines where the PTX has `.loc`, else the PTX's own."""

from __future__ import annotations

from os.path import basename

from ptxc.emit.values import escaped
from ptxc.ir.nodes import Function, Instruction, Module


class DebugInfo:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._numbers: dict[str, str] = {}
        file = self._file(basename(module.path))
        self.compile_unit = self._node(
            f"distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: {file}"
            ', producer: "ptxc", isOptimized: true, emissionKind: LineTablesOnly)'
        )

    def subprogram(self, function: Function) -> str:
        file = self._file(basename(function.path or self._module.path))
        return self._node(
            f'distinct !DISubprogram(name: "{escaped(function.name.encode())}", scope: {file}, '
            f"file: {file}, line: {function.line}, type: !DISubroutineType(types: !{{}}), "
            f"spFlags: DISPFlagDefinition, unit: {self.compile_unit})"
        )

    def location(self, function: Function, op: Instruction) -> str:
        scope, line, column = self.subprogram(function), op.line, op.column
        if op.origin and op.origin.file in self._module.files:
            file = self._file(self._module.files[op.origin.file])
            scope = self._node(
                f"!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)"
            )
            line, column = op.origin.line, op.origin.column
        # LLVM's fields hold 32 and 16 bits.
        line, column = min(line, 0xFFFFFFFF), min(column, 0xFFFF)
        return self._node(f"!DILocation(line: {line}, column: {column}, scope: {scope})")

    def lines(self) -> list[str]:
        nodes = [f"{number} = {text}" for text, number in self._numbers.items()]
        return [f"!llvm.dbg.cu = !{{{self.compile_unit}}}", *nodes]

    def _file(self, path: str) -> str:
        name = escaped(path.encode(errors="replace"))
        return self._node(f'!DIFile(filename: "{name}", directory: "")')

    def _node(self, text: str) -> str:
        # The module's flags take the first numbers.
        return self._numbers.setdefault(text, f"!{len(self._numbers) + 10}")
