# /// script
# dependencies = ["mpy-cross==1.29.0.post2"]
# ///
"""Compile the MicroPython library into build/micropython/, for `mpremote mip install`."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def compile_module(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # Both options save RAM: no line numbers, and tracebacks give a name that is already there.
    options = ["-O3", "-s", source.stem]
    subprocess.run([sys.executable, "-m", "mpy_cross", *options, "-o", target, source], check=True)


def compile_library(folder: Path) -> Path:
    """Fill `folder` with .mpy files. Returns the manifest that lists them."""
    manifest = json.loads((ROOT / "package.json").read_text())
    for entry in manifest["urls"]:
        compiled = entry[0].removesuffix(".py") + ".mpy"
        compile_module(ROOT / entry[1], folder / compiled)
        entry[:] = compiled, compiled
    (folder / "package.json").write_text(json.dumps(manifest))
    return folder / "package.json"


if __name__ == "__main__":
    print(compile_library(ROOT / "build" / "micropython"))
