"""LZ4 and zstd, with output that is bounded whatever the input claims."""

from __future__ import annotations

from collections.abc import Iterator

from ptxc.binaries.region import Region

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_LZ4_BEST_RATIO = 255
# Four bytes of zstd can stand for a block of 128 KiB, so one step gives 32 MiB at the most.
_ZSTD_STEP = 1024


def lz4_entry(payload: Region, size: int) -> bytes:
    import lz4.block

    if size > _LZ4_BEST_RATIO * payload.size:
        raise payload.error(0, f"{payload.size:,} bytes of LZ4 cannot hold the {size:,} claimed")
    try:
        return bytes(lz4.block.decompress(payload.peek(0, payload.size), uncompressed_size=size))
    except (lz4.block.LZ4BlockError, ValueError):
        raise payload.error(0, "the LZ4 data is damaged") from None


def zstd_entry(payload: Region, size: int) -> bytes:
    """Stops soon after `size` bytes."""
    pieces, total = [], 0
    for piece in zstd_stream(payload):
        pieces.append(piece)
        if (total := total + len(piece)) > size:
            break
    return b"".join(pieces)


def zstd_stream(region: Region) -> Iterator[bytes]:
    """Every frame in turn. A frame that does not end is an error."""
    import zstandard

    frame = None
    for chunk in region.chunks():
        for start in range(0, len(chunk), _ZSTD_STEP):
            data = chunk[start : start + _ZSTD_STEP]
            while data:
                frame = frame or zstandard.ZstdDecompressor().decompressobj()
                try:
                    piece = frame.decompress(data)
                except zstandard.ZstdError as error:
                    raise region.error(0, f"the zstd data is damaged ({error})") from None
                data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
                yield piece
    if frame:
        raise region.error(region.size, "the zstd data is truncated")
