"""Runs clang-tidy on a build tree's units: `tidy.py BUILD_DIRECTORY JOBS [SOURCE...]`.

A unit includes all the C++ files of a target, and findings in each of them are reported. With
SOURCEs, only the units that hold them are checked.
"""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def tidy(database: str, unit: Path) -> bool:
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "-p", database]
    done = subprocess.run([*command, unit], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def files_of(unit: Path) -> set[Path]:
    included = re.findall(r'^#include "(.+\.cc)"$', unit.read_text(), re.MULTILINE)
    return {ROOT / name for name in included} or {unit}


def main(build: Path, jobs: int, only: set[Path]) -> None:
    entries = json.loads((build / "compile_commands.json").read_text())
    first = {Path(entry["file"]): entry for entry in reversed(entries)}
    # Only a fuzzing build lists the fuzz targets. clang-tidy borrows a neighbour's flags for them.
    units = [*(unit for unit in first if unit.suffix == ".cc"), *ROOT.glob("tests/fuzz/*.cc")]
    held = {unit: files for unit in units if (files := files_of(unit)) & only or not only}
    largest_first = sorted(held, key=lambda unit: -len(held[unit]))
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(jobs) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(first.values())))
        clean = list(pool.map(lambda unit: tidy(database, unit), largest_first))
    files = {file for files in held.values() for file in files}
    print(f"clang-tidy: {sum(clean)} of {len(clean)} units are clean, with {len(files)} files")
    sys.exit(0 if clean and all(clean) else 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), {Path(name).resolve() for name in sys.argv[3:]})
