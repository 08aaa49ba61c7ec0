"""What is remembered of each address between runs: protocol, baud rate, outputs left on."""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from pinbridge.address import Address
from pinbridge.folders import data_folder
from pinbridge.model import Json


class BoardMemory:
    """Losing it costs a detection, so a bad disk never stops a board."""

    def __init__(self, address: Address) -> None:
        self._path = None if address.is_simulated else _file_for(address)
        self.facts: Json = {}
        if self._path:
            with contextlib.suppress(OSError, ValueError, TypeError):
                self.facts = dict(json.loads(self._path.read_bytes()))
        self._saved = json.dumps(self.facts)

    def save(self) -> None:
        text = json.dumps(self.facts)
        if self._path is None or text == self._saved:
            return
        draft = self._path.with_suffix(f".{os.getpid()}.tmp")
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(text, encoding="ascii")
            draft.replace(self._path)
            self._saved = text


def _file_for(address: Address) -> Path:
    digest = hashlib.sha256(str(address).encode()).hexdigest()[:16]
    return data_folder() / "boards" / f"{digest}.json"
