"""Marks named ranges of time in a script, as cltrace.h does in C."""

from __future__ import annotations

import contextlib
import ctypes

# The function exists only in a traced process. PyDLL keeps the GIL during the call, so
# marking a range never causes a switch to another thread.
_mark = getattr(ctypes.PyDLL(None), "cltrace_mark_range", None)


class range(contextlib.ContextDecorator):
    """A context manager and a decorator that marks a range. Untraced, it does nothing.

    Ranges nest, and each belongs to the thread that began it.
    """

    def __init__(self, name: str) -> None:
        self._name = name.encode(errors="backslashreplace")

    def __enter__(self) -> None:
        if _mark is not None:
            _mark(self._name)

    def __exit__(self, *exception: object) -> None:
        if _mark is not None:
            _mark(None)
