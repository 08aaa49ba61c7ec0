"""Folders under .rig/ that are made once, however many processes ask at the same time."""

import fcntl
import hashlib
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2] / ".rig"


class RigError(Exception):
    """An outside program is missing or failed."""


def cached(name, inputs, make):
    """Return the folder that `make(folder)` filled. Other `inputs` give another folder.

    A `Path` among the inputs stands for that file's content.
    """
    contents = [item.read_bytes() if isinstance(item, Path) else item for item in inputs]
    folder = ROOT / f"{name}-{hashlib.sha256(repr(contents).encode()).hexdigest()[:12]}"
    complete = folder / ".complete"
    if complete.exists():
        return folder
    ROOT.mkdir(exist_ok=True)
    with (ROOT / f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            # Made in place: conda and Python environments remember their own path.
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            complete.touch()
    return folder


def run(*command, **options):
    """Return a program's output, or raise with everything it printed."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options
    )
    if done.returncode:
        raise RigError(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
