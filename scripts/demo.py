"""Install Pinbridge into the checkout's .venv, then run its demo. Needs only Python and pip.

python3 scripts/demo.py [--dashboard]
"""

import signal
import subprocess
import sys

from bootstrap import PROGRAMS, install_checkout


def main(arguments: list[str]) -> int:
    print("Preparing Python packages in .venv", flush=True)
    install_checkout("--frozen", "--no-dev")
    # Ctrl-C reaches the demo too, which must be left to end its hub.
    signal.signal(signal.SIGINT, lambda *_: None)
    status = subprocess.call([PROGRAMS / "pinbridge", "demo", *arguments])
    print(f"The command is {PROGRAMS / 'pinbridge'}")
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
