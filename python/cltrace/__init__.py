"""Marks ranges for cltrace, and reads its traces."""

from ._ranges import range
from ._trace import Error, Report, Result, Trace, load

__all__ = ["Error", "Report", "Result", "Trace", "load", "range"]
