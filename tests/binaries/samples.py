"""Small binaries, laid out from the formats' descriptions and not by ptxc's readers."""

import io
import struct
import zipfile

import lz4.block
import zstandard

LZ4, ZSTD, SPECIFIC = 0x2000, 0x8000, 0x100000


def kernel(name, body="", parameters=".param .u64 out"):
    return (
        f".visible .entry {name}({parameters})\n{{\n.reg .b32 %r<4>;\n.reg .b64 %rd<4>;\n"
        f"ld.param.u64 %rd1, [out];\nmov.u32 %r1, %tid.x;\n{body}\n"
        "st.global.u32 [%rd1], %r1;\nret;\n}\n"
    )


def module(*items, target="80"):
    header = f"//\n// A sample\n//\n\n.version 8.0\n.target sm_{target}\n.address_size 64\n\n"
    return (header + "".join(items)).encode()


def ptx(*names, target="80"):
    return module(*map(kernel, names), target=target)


def entry(data, target=80, flags=0, kind=1, claimed=None):
    payload = data + b"\0"
    size = len(payload) if claimed is None else claimed
    if flags & LZ4:
        payload = lz4.block.compress(payload, store_size=False)
    elif flags & ZSTD:
        payload = zstandard.compress(payload)
    packed, size = (len(payload), size) if flags & (LZ4 | ZSTD) else (0, 0)
    payload += bytes(-len(payload) % 8)
    fields = (kind, 0x101, 64, len(payload), packed, 0, 0, 8, target, 0, 0, flags | 0x11, 0, size)
    return struct.pack("<HHIQIIHHIIIQQQ", *fields) + payload


def machine_code(target=80):
    return entry(b"\x7fELF\0.text.kernel", target, kind=2)


def cubin(target):
    """Its header alone. The target moved within the flags at version 8 of the ABI."""
    abi, flags = (8, target << 8) if target >= 100 else (7, target)
    return struct.pack("<4s5B7xHH28xI12x", b"\x7fELF", 2, 1, 1, 0x33, abi, 2, 190, flags)


def fatbin(*entries):
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, sum(map(len, entries))) + b"".join(entries)


def wrapper(version=1, address=0):
    return struct.pack("<IIQQ", 0x466243B1, version, address, 0)


def elf(sections, linked=True, needed=(), imports=(), r_path=None, run_path=None):
    """Section number N, from 1, has the address N << 20."""
    strings = b"\0"

    def string(text):
        nonlocal strings
        strings += text.encode() + b"\0"
        return len(strings) - len(text.encode()) - 1

    symbols = b"".join(struct.pack("<IBBHQQ", string(name), 0x12, 0, 0, 0, 0) for name in imports)
    tags = [*((1, name) for name in needed), (15, r_path), (29, run_path)]
    dynamic = b"".join(struct.pack("<QQ", tag, string(text)) for tag, text in tags if text)
    rows = [(string(name), 1, data) for name, data in sections.items()]
    rows += [(string(".symbols"), 11 if linked else 2, symbols), (string(".dynamic"), 6, dynamic)]
    rows += [(string(".strings"), 3, strings)]
    body, table = b"", bytes(64)
    for number, (name, kind, data) in enumerate(rows, 1):
        fields = (name, kind, 2, number << 20, 64 + len(body), len(data), len(rows), 0, 8, 0)
        table += struct.pack("<IIQQQQIIQQ", *fields)
        body += data + bytes(-len(data) % 8)
    fields = (3 if linked else 1, 62, 1, 0, 0, 64 + len(body), 0, 64, 0, 0, 64)
    header = struct.pack("<HHIQQQIHHHHHH", *fields, len(rows) + 1, len(rows))
    return b"\x7fELF\2\1\1".ljust(16, b"\0") + header + body + table


def library(*containers):
    """As `nvcc -cudart shared` links one."""
    sections = {".nv_fatbin": b"".join(containers), ".nvFatBinSegment": wrapper() * len(containers)}
    return elf(sections, needed=["libcudart.so.12"], imports=["__cudaRegisterFatBinary"])


def dll(sections, imported_library="cudart64_12.dll", symbol="cudaMalloc"):
    at = (len(sections) + 1) << 20
    imports = struct.pack("<5I20x", at + 40, 0, 0, at + 56, at + 40) + struct.pack("<Q8x", at + 88)
    imports += imported_library.encode().ljust(32, b"\0") + b"\0\0" + symbol.encode() + b"\0"
    sections = {**sections, ".idata": imports}
    optional = struct.pack("<H22xQ76xI8xII112x", 0x20B, 0x180000000, 16, at, 40)
    header = b"MZ".ljust(60, b"\0") + struct.pack("<I", 64) + b"PE\0\0"
    header += struct.pack("<HH12xHH", 0x8664, len(sections), len(optional), 0x2022) + optional
    body = b""
    for number, (name, data) in enumerate(sections.items(), 1):
        fields = (name.encode(), len(data), number << 20, len(data), 1024 + len(body), 0x40)
        header += struct.pack("<8sIIII12xI", *fields)
        body += data
    return header.ljust(1024, b"\0") + body


def ar(members):
    """With GNU's table of long names."""

    def member(name, data):
        return f"{name:48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)

    table = "".join(f"{name}/\n" for name in members)
    files = [member(f"/{table.index(name + '/')}", data) for name, data in members.items()]
    return b"!<arch>\n" + member("/", bytes(4)) + member("//", table.encode()) + b"".join(files)


def wheel(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
