"""Named ranges of a script's time, as cltrace.h marks them for C."""

from __future__ import annotations

import contextlib
import ctypes

# Only a traced process has the function. PyDLL keeps the GIL, so a mark switches no threads.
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
