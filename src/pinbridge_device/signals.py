"""Ending safely on CPython, where a service manager stops a program with SIGTERM."""

import signal
import sys
import threading


def exit_on_sigterm() -> None:
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
