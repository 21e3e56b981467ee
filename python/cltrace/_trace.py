"""Loads traces as tables and dictionaries, by running the cltrace command."""

from __future__ import annotations

import html
import json
import os
import subprocess
import tempfile
import warnings
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow


class Error(Exception):
    """The trace cannot be read, or an option is wrong."""


@cache
def _command() -> str:
    """The path of the cltrace binary in this package, which need not be on the PATH."""
    # After `pip install --target` it lies beside the package, and not where the metadata says.
    beside = Path(__file__).parent.parent / "bin" / "cltrace"
    files = (file for it in metadata.distributions(name="cltrace") for file in it.files or [])
    listed = (Path(file.locate()) for file in files if file.parts[-2:] == ("bin", "cltrace"))
    for path in chain([beside], listed):
        if path.is_file():
            return str(path)
    raise Error("the cltrace command is missing from this package; install the wheel again")


@dataclass(frozen=True)
class Report:
    """The page of `cltrace report`. A notebook shows it inline."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 800px; border: 0"
        frame = f'title="cltrace report" sandbox="allow-scripts" style="{style}"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


class Result(dict[str, Any]):
    """A command's JSON, with its page. A notebook shows the page."""

    page: Report

    def _repr_html_(self) -> str:
        return self.page._repr_html_()


def _flags(options: dict[str, object]) -> list[str]:
    return [
        f"--{name.rstrip('_').replace('_', '-')}" + ("" if one is True else f"={one}")
        for name, value in options.items()
        for one in (value if isinstance(value, (list, tuple)) else [value])
        if one is not None and one is not False
    ]


class Trace:
    """One or more trace files. The methods' keywords are the commands' flags, such as `range`."""

    def __init__(self, *paths: str | os.PathLike[str]) -> None:
        self.paths = [Path(path).resolve(strict=True) for path in paths]

    def _run(self, words: list[str], options: dict[str, object], scratch: str = "") -> bytes:
        """`scratch` is the folder for the files of a command that runs kernels."""
        # The paths are absolute. After a `--`, `profile` would take them for an application.
        argv = [_command(), *words, *_flags(options), *map(str, self.paths)]
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        message = done.stderr.decode(errors="replace").strip()
        # Exit status 1 is not a failure: it means that the command found something.
        # With status 2, a result says itself what could not be examined.
        is_incomplete = done.returncode == 2 and bool(scratch) and bool(done.stdout)
        if done.returncode not in (0, 1) and not is_incomplete:
            raise Error(message)
        if scratch:
            message = "\n".join(line for line in message.splitlines() if scratch not in line)
        if is_incomplete:
            message = f"{message}\ncltrace {words[0]} could not examine everything".strip()
        if message:
            warnings.warn(message, stacklevel=4)
        return done.stdout

    def _table(self, name: str) -> pyarrow.Table:
        # A script that only marks ranges does not pay for this import.
        import pyarrow.parquet

        data = self._run(["convert"], {"output": "-", "to": "parquet", "table": name})
        return pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)).read()

    def _json(self, command: str, options: dict[str, object]) -> dict[str, Any]:
        data: dict[str, Any] = json.loads(self._run([command, "--json"], options))
        return data

    def _with_page(self, command: str, options: dict[str, object]) -> Result:
        with tempfile.TemporaryDirectory() as scratch:
            page = Path(scratch, "page.html")
            words = [command, "--json", f"--output={page}"]
            result = Result(json.loads(self._run(words, options, scratch)))
            result.page = Report(page.read_text(encoding="utf-8"))
        return result

    @cached_property
    def calls(self) -> pyarrow.Table:
        return self._table("calls")

    @cached_property
    def commands(self) -> pyarrow.Table:
        return self._table("commands")

    @cached_property
    def ranges(self) -> pyarrow.Table:
        return self._table("ranges")

    def summary(self, **options: object) -> dict[str, Any]:
        return self._json("summary", options)

    def check(self, **options: object) -> dict[str, Any]:
        return self._json("check", options)

    def explain(self, **options: object) -> dict[str, Any]:
        """`what_if` is one change, or a list of them."""
        return self._json("explain", options)

    def profile(self, **options: object) -> Result:
        """Profiles the captured launches. `as_` is `--as`."""
        return self._with_page("profile", options)

    def tune(self, define: dict[str, list[object]] | None = None, **options: object) -> Result:
        """`define` has the values to try for each macro. `output` names the file of overrides."""
        macros = [f"{name}={','.join(map(str, all))}" for name, all in (define or {}).items()]
        return self._with_page("tune", {"define": macros, **options})

    def watch(self, expression: str, **options: object) -> dict[str, Any]:
        """`expression` is `LINE:EXPR`. The key `values` has a masked array, and needs NumPy."""
        import numpy

        with tempfile.TemporaryDirectory() as scratch:
            path, mask = Path(scratch, "values.npy"), Path(scratch, "values.mask.npy")
            words = ["replay", "--json", f"--watch={expression}", f"--output={path}"]
            result: dict[str, Any] = json.loads(self._run(words, options, scratch))
            values = numpy.ma.masked_array(numpy.load(path))
            if mask.exists():
                values[numpy.load(mask) == 0] = numpy.ma.masked
        return {**result, "values": values}

    def report(self, **options: object) -> Report:
        return Report(self._run(["report", "--output=-"], options).decode())


def load(path: str | os.PathLike[str], *more: str | os.PathLike[str]) -> Trace:
    """Opens a trace, or the traces of one job. Each table is read when it is first used."""
    return Trace(path, *more)
