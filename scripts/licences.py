"""Prints the licence files of the crates that are compiled into cltrace and its library."""

import json
import subprocess
import sys
from pathlib import Path

MANIFEST = Path(__file__).resolve().parent.parent / "Cargo.toml"
NAMES = ("licen", "unlicen", "copying", "copyright", "notice")
RULE = "=" * 72


def cargo(*arguments: str) -> bytes:
    return subprocess.check_output(["cargo", *arguments, "--locked", "--manifest-path", MANIFEST])


def licence_files(crate: Path) -> list[Path]:
    """Its own, and those of the C libraries that it carries."""
    own = [path for path in crate.iterdir() if path.name.lower().startswith(NAMES)]
    return sorted(path for path in [*own, *crate.glob("*/LICENSE*")] if path.is_file())


def main() -> None:
    tree = cargo(
        *("tree", "--package", "cltrace", "--package", "cltrace-interpose", "--prefix", "none"),
        *("--target", "x86_64-unknown-linux-gnu", "--target", "aarch64-unknown-linux-gnu"),
        *("--edges", "normal,no-proc-macro"),
    )
    linked = {tuple(line.split()[:2]) for line in tree.decode().splitlines()}
    users: dict[str, list[str]] = {}
    for crate in json.loads(cargo("metadata", "--format-version", "1"))["packages"]:
        if crate["source"] is None or (crate["name"], f"v{crate['version']}") not in linked:
            continue
        files = licence_files(Path(crate["manifest_path"]).parent)
        texts = [path.read_text("utf-8", "replace").strip() for path in files]
        authors = ", ".join(crate["authors"]) or "its authors"
        for text in texts or [f"Copyright {authors}. The crate has no licence file."]:
            users.setdefault(text, []).append(f"{crate['name']} {crate['version']}: {crate['license']}")
    parts = ["\nThe binary and the library contain these crates, each under its own licence."]
    parts += ["\n".join([RULE, *crates, RULE, "", text]) for text, crates in users.items()]
    sys.stdout.buffer.write(("\n\n".join(parts) + "\n").encode())


if __name__ == "__main__":
    main()
