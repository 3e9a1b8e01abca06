#!/usr/bin/env python3
"""Write the test pools in subjects/: each tests.txt, and the GNU subjects' inputs.

The generators are seeded, so a rerun reproduces the committed files; gzip's inputs also
depend on the release of zlib. After changing a bundled subject's, check that each faulty
version is still detected by at least 3 tests and at most 18% of the pool. After changing
a GNU subject's, seed its faults again with the command in its manifest.
"""

from collections.abc import Callable
from pathlib import Path
from random import Random

from plans import bundled, gnu_gzip, gnu_sed

SUBJECTS = Path(__file__).resolve().parent.parent / "subjects"


def write_pool(subject: str, generate: Callable[[Random], str], size: int) -> None:
    """Write `size` distinct tests."""
    rng = Random(subject)
    tests: dict[str, None] = {}
    while len(tests) < size:
        tests[generate(rng)] = None
    plan = SUBJECTS / subject / "tests.txt"
    plan.write_bytes("".join(f"{test}\n" for test in tests).encode())


def write_inputs(subject: str, generate: Callable[[Random], dict[str, bytes]]) -> None:
    """Write the files that the subject's tests read."""
    for name, content in generate(Random(f"{subject} inputs")).items():
        path = SUBJECTS / subject / "inputs" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


if __name__ == "__main__":
    write_pool("ledger", bundled.ledger, 780)
    write_pool("calendar", bundled.calendar, 800)
    write_pool("router", bundled.router, 760)
    write_pool("reflow", bundled.reflow, 640)
    write_inputs("gnu-gzip", gnu_gzip.inputs)
    write_pool("gnu-gzip", gnu_gzip.test, 500)
    write_inputs("gnu-sed", gnu_sed.inputs)
    write_pool("gnu-sed", gnu_sed.test, 700)
