"""Runs clang-tidy once on each C++ source of a build tree: `tidy.py BUILD_DIRECTORY JOBS`."""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]


def tidy(database: str, source: str) -> bool:
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "-p", database]
    done = subprocess.run([*command, source], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path, jobs: int) -> None:
    # The trusted code is compiled a second time for Open Enclave, and would be checked twice.
    entries = json.loads((build / "compile_commands.json").read_text())
    first = {entry["file"]: entry for entry in reversed(entries)}
    sources = [source for source in first if source.endswith((".cc", ".cxx"))]
    # Only a fuzzing build lists these. clang-tidy borrows a neighbour's flags for them.
    sources += map(str, ROOT.glob("tests/fuzz/*.cc"))
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(jobs) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(first.values())))
        clean = list(pool.map(lambda source: tidy(database, source), sources))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} files are clean")
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
