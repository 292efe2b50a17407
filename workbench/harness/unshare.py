"""Give a forked cell its own copy of the worker's memory.

After a fork, the first write to each page faults. A subject whose allocator scatters over a large
heap would keep paying for that, as it never does for a user: a tenth of Hugging Face's time.
"""

import ctypes
import mmap
import re
import sys
from pathlib import Path

_POPULATE_WRITE = 23  # Linux 5.14; an older kernel refuses it, and `page_faults` shows the cost
_PRIVATE = re.compile(r"^([0-9a-f]+)-([0-9a-f]+) rw-p .*?^VmFlags:(.*?)$", re.MULTILINE | re.DOTALL)


def unshare_memory() -> None:
    """Copy the pages that are in use. Huge pages stay shared, since a copy would split them."""
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None)
    libc.mincore.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p)
    libc.madvise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    for first, last, flags in _PRIVATE.findall(
        Path("/proc/self/smaps").read_text(errors="replace")
    ):
        start, size = int(first, 16), int(last, 16) - int(first, 16)
        if not {"hg", "ht", "nr"} & set(flags.split()):  # huge, or a sanitizer's vast reservation
            resident = ctypes.create_string_buffer(size // mmap.PAGESIZE)
            libc.mincore(start, size, resident)
            for pages in re.finditer(b"[^\0]+", resident.raw):
                begin, end = (start + page * mmap.PAGESIZE for page in pages.span())
                libc.madvise(begin, end - begin, _POPULATE_WRITE)
