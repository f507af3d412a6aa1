"""Makes a dump of tests/cuda/dumps/faults.cu fit to commit: blank.py DUMP NAME.xz

A dump holds the driver's own modules, which are NVIDIA's. They are removed, and the helpers and
the PTX text that the compiler adds to our module become zeros.
"""

import lzma
import struct
import sys

MODULE = 0x80000007


def sections(image):
    """Yields each section's name, the offset of its header, its type and its contents."""
    (start,) = struct.unpack_from("<Q", image, 40)
    count, names = struct.unpack_from("<HH", image, 60)
    (names,) = struct.unpack_from("<Q", image, start + 64 * names + 24)
    for header in range(start, start + 64 * count, 64):
        name, kind, _, _, offset, size = struct.unpack_from("<IIQQQQ", image, header)
        yield bytes(image[names + name :][:64]), header, kind, image[offset : offset + size]


with open(sys.argv[1], "rb") as file:
    dump = memoryview(bytearray(file.read()))
kept = bytearray(dump[:64])
for _, header, kind, data in list(sections(dump)):
    if kind == MODULE and b"_Z10store_lastPfl" not in bytes(data):
        struct.pack_into("<I", dump, header + 4, 0)
        data = b""
    elif kind == MODULE:
        for name, _, _, contents in sections(data):
            is_helper = name.startswith(b".text.") and not name.startswith(b".text._Z")
            if is_helper or name.startswith(b".nv_debug_ptx_txt"):
                contents[:] = bytes(len(contents))
    struct.pack_into("<QQ", dump, header + 24, len(kept) if kind else 0, len(data))
    kept += data
(start,) = struct.unpack_from("<Q", dump, 40)
struct.pack_into("<Q", kept, 40, len(kept))
with lzma.open(sys.argv[2], "wb") as file:
    file.write(kept + dump[start:])
