"""The full soak: python -m benchmarks.soak [--calls N] [--seed N]. It takes some minutes.

The seed fixes each client's calls, the mishaps and the cables' dice. Where they meet depends on
timing, so two runs are alike but not the same.
"""

import argparse
import asyncio
import sys
import time
from collections import Counter

from benchmarks.harness import fresh_home, print_table
from tests.soak.checks import CHECKS
from tests.soak.run import Soak

MAX_FAULTS_SHOWN = 8


def report(soak: Soak, took_s: float) -> None:
    specimens, findings = soak.specimens, soak.findings
    names = [specimen.kind.name for specimen in specimens]
    mishaps = ", ".join(f"{count} {what}" for what, count in sorted(soak.mishaps.items()))
    print(f"{soak.made:,} calls in {took_s:.0f} s, with {mishaps}.\n")
    errors = [Counter(c.error["code"] for c in s.calls if c.error) for s in specimens]
    rows = [["Calls", *(len(specimen.calls) for specimen in specimens)]]
    rows += [
        [f"Failed: {code}", *(counts[code] for counts in errors)]
        for code in sorted(set().union(*errors))
    ]
    rows += [
        [f"Bursts of bytes {fault}", *(specimen.cable.faults[fault] for specimen in specimens)]
        for fault in ("dropped", "corrupted", "split", "delayed")
    ]
    rows += [
        ["Samples stored", *(soak.stored[name] for name in names)],
        ["Gaps recorded", *(soak.gaps[name] for name in names)],
        ["Slowest call, s", *(f"{max(c.ended - c.began for c in s.calls):.1f}" for s in specimens)],
    ]
    print_table(["", *names], rows)
    print_table(
        ["Check", "Faults", *(f"Undetectable: {name}" for name in names)],
        [
            [
                check,
                len(findings.faults.get(check, ())),
                *(findings.unseen[n, check] for n in names),
            ]
            for check in CHECKS
        ],
    )
    print_table(
        ["Process", "After calls", "Resident MB", "Descriptors"],
        [
            [process, usage.calls, f"{usage.megabytes:.1f}", usage.descriptors]
            for process, series in soak.usage.items()
            for usage in series
        ],
    )
    for check, faults in findings.faults.items():
        for fault in faults[:MAX_FAULTS_SHOWN]:
            print(f"{check}: {fault}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    began = time.monotonic()
    with fresh_home() as home:
        soak = asyncio.run(Soak(home, options.calls, options.seed).run())
    report(soak, time.monotonic() - began)
    sys.exit(bool(soak.findings.faults))


if __name__ == "__main__":
    main()
