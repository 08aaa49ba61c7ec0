"""Installs the checkout into .venv with only pip, on a Python that may be as old as macOS's."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if sys.platform == "win32" else "bin")
UV = ROOT / ".rig/uv/bin" / ("uv.exe" if sys.platform == "win32" else "uv")
UV_REQUIREMENT = "uv==0.14.*"


def run(*command: str | Path) -> None:
    """Say nothing unless the command fails."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    )
    if done.returncode:
        sys.exit(f"{done.stdout}\nSet-up failed at: {shlex.join(words)}")


def install_checkout(*sync_options: str) -> None:
    """Through uv, because Debian's Python may lack venv."""
    os.environ["UV_PROJECT_ENVIRONMENT"] = str(VENV)
    if not UV.exists():
        # Debian's pip refuses to install anywhere but a named folder.
        run(sys.executable, "-m", "pip", "install", "--target", UV.parents[1], UV_REQUIREMENT)
    run(UV, "sync", "--inexact", "--compile-bytecode", *sync_options)
