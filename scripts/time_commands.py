#!/usr/bin/env python3
"""Times each command on a generated subject, and at ten times its tests, lines and versions.

Usage: time_commands.py FAULTLAB. Prints a Markdown table of seconds, and peak megabytes.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Tests, functions of eight executable lines, and versions.
SIZES = {
    "Usual": (1000, 40, 10),
    "10x tests": (10000, 40, 10),
    "10x lines": (1000, 400, 10),
    "10x versions": (1000, 40, 100),
}
# In this order, so that only the first makes the plain runs.
COMMANDS = [
    "collect s",
    "verdicts s --format csv",
    "spectra s --format csv",
    "spectra s --level mcdc",
    "summary s",
    "export s --version v1 --to tcm --out v1.tcm",
    "prioritize s --technique addtl-br",
    "prioritize s --technique art-br-maxmin",
    "suites s --criterion mcdc --count 1000",
    "localize s --version v1 --html v1.html",
    "localize s --version v1 --formula mutation",
    "rerun s --version v1 --test 1",
    "triage changed --baseline s",
    "seed s --count 10 --out seeded",
    "study prioritization s --out results --no-sensitivity",
    "study adequacy s --out results --no-sensitivity",
    "report results",
    "store check",
]


def function(number: int, stream: random.Random) -> str:
    a, b, c = (stream.randrange(2, 9) for _ in range(3))
    return f"""static int f{number}(int x, int y) {{
  int z = x % {a};
  if (x > y && z != 1)
    z += y / {b};
  else if (y % {c} == 0 || x < 9)
    z -= x;
#ifdef V{number}
  z += y % 7 == 3;
#endif
#ifdef W{number}
  z += x % 5 == 2;
#endif
#ifdef X{number}
  z += x % 3 == 0;
#endif
  z *= {b};
  return z % 1000;
}}
"""


def write_subject(folder: Path, tests: int, functions: int, versions: int) -> None:
    stream = random.Random(1)
    names = ", ".join(f"f{number}" for number in range(functions))
    source = "#include <stdio.h>\n#include <stdlib.h>\n"
    source += "".join(function(number, stream) for number in range(functions))
    source += f"""int (*table[])(int, int) = {{{names}}};
int main(int argc, char **argv) {{
  for (int i = 3; i < argc; i++)
    printf("%d\\n", table[atoi(argv[i])](atoi(argv[1]), atoi(argv[2])));
  return 0;
}}
"""
    folder.mkdir()
    (folder / "p.c").write_text(source)
    words = (
        stream.sample(range(999), 2) + stream.sample(range(functions), functions // 4)
        for _ in range(tests)
    )
    (folder / "tests.txt").write_text(
        "".join(" ".join(map(str, it)) + "\n" for it in words)
    )
    faults = (f"{'VWX'[number // 40]}{number % 40}" for number in range(versions))
    (folder / "subject.toml").write_text(
        "".join(f"[[version]]\ndefine = ['{fault}']\n" for fault in faults)
    )
    changed = shutil.copytree(folder, folder.with_name("changed"))
    (changed / "p.c").write_text("#define V0\n" + source)


def measure(faultlab: Path, command: str, folder: Path) -> str:
    started = time.monotonic()
    child = subprocess.Popen(
        [faultlab, "-q", *command.split()], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 3):
        sys.exit(f"`{command}` failed")
    return f"{time.monotonic() - started:.2f} ({usage.ru_maxrss // 1024})"


def main() -> None:
    faultlab = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, name) for name in SIZES]
        for folder, size in zip(folders, SIZES.values()):
            folder.mkdir()
            write_subject(folder / "s", *size)
        print(f"| Command | {' | '.join(SIZES)} |\n|---|{'--:|' * len(SIZES)}")
        for command in COMMANDS:
            cells = (measure(faultlab, command, folder) for folder in folders)
            print(f"| `{command}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
