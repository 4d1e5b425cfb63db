"""Giving memory back to the system, which glibc does by itself only at the top of its heap."""

import ctypes
import sys

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def return_freed_memory() -> None:
    """Frames and graphs leave holes in the heap. Once anything lands in one, the next needs more."""
    if _malloc_trim:
        _malloc_trim(0)
