"""A conformance case, and the zip files that hold suites of them.

A suite is `cases.json` and blobs named by their hash. Each blob is a member of its own, or a piece
of the member `blobs` whose size `sizes.json` gives: like kernels compress far better together.
Later fields are written only where they differ from their defaults, so every suite still loads.
"""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import MISSING, dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from ptxc.conformance.images import Image
from ptxc.conformance.tensor_maps import TensorMap

UNRECORDED = b""  # an `expected` that the recorder has yet to fill in


@dataclass(frozen=True)
class Arg:
    """One kernel parameter: a value passed as is, a buffer's address, or an image's handle."""

    is_buffer: bool
    data: bytes
    element: str = "u8"
    expected: bytes | None = None  # the buffer after the launch; None where it is not judged
    image: Image | None = None  # `data` holds its texels, packed, level after level
    tensor: TensorMap | None = None  # it takes the place of `data`, as the value or in the buffer


@dataclass(frozen=True)
class Case:
    name: str
    group: str
    ptx: str
    kernel: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int
    args: tuple[Arg, ...]
    ulps: int = 0  # a float passes within this many units in the last place ...
    atol: float = 0.0  # ... or within this absolute error
    arch: str = ""  # where set, `code` is a code object for this target and `ptx` is empty
    code: bytes = b""
    printed: str | None = None  # the lines that the kernel prints, sorted; None where not judged
    aborts: bool = False  # the launch must fail, as after `trap` or a failed assertion


def load(path: Path) -> Iterator[Case]:
    with zipfile.ZipFile(path) as archive:
        blob: Callable[[str], bytes] = cache(archive.read)
        if "blobs" in archive.namelist():
            joined, sizes = io.BytesIO(blob("blobs")), json.loads(blob("sizes.json"))
            blob = {name: joined.read(size) for name, size in sizes.items()}.__getitem__
        for row in json.loads(archive.read("cases.json")):
            args = tuple(
                Arg(
                    arg["is_buffer"],
                    blob(arg["data"]),
                    arg.get("element", "u8"),
                    blob(arg["expected"]) if arg.get("expected") else None,
                    Image(**_tuples(arg["image"])) if "image" in arg else None,
                    TensorMap(**_tuples(arg["tensor"])) if "tensor" in arg else None,
                )
                for arg in row["args"]
            )
            code = blob(row["code"]) if "code" in row else b""
            blobs: dict[str, Any] = {"ptx": blob(row["ptx"]).decode(), "code": code, "args": args}
            yield Case(**_tuples(row) | blobs)


def save(path: Path, cases: Iterable[Case]) -> None:
    blobs: dict[str, bytes] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, bytes):
            name = hashlib.sha256(value).hexdigest()[:16]
            blobs[name] = value
            return name
        return {
            field.name: value.ptx.encode() if field.name == "ptx" else getattr(value, field.name)
            for field in fields(value)
            if field.default is MISSING or getattr(value, field.name) != field.default
        }

    rows = json.dumps(list(cases), default=encode)
    blobs = dict(sorted(blobs.items(), key=lambda item: (item[1].isascii(), len(item[1]))))
    sizes = json.dumps({name: len(data) for name, data in blobs.items()})
    members: dict[str, str | bytes] = {
        "cases.json": rows,
        "sizes.json": sizes,
        "blobs": b"".join(blobs.values()),
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_LZMA)


def _tuples(row: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in row.items()}
