"""Plants each fault in a copy of the code, and expects the simulator to catch it."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from sim.planted_faults import FAULTS

ROOT = Path(__file__).resolve().parents[2]


def edited_sources(fault):
    sources = {}
    for edit in fault.edits:
        source = sources.get(edit.path) or (ROOT / edit.path).read_text()
        found = source.count(edit.old)
        assert found == 1, f"{edit.path} has `{edit.old}` {found} times: update planted_faults.py"
        sources[edit.path] = source.replace(edit.old, edit.new)
    return sources


def compile_copy(build, path, source, directory):
    """With the flags of the original, but unoptimised."""
    commands = json.loads((build / "compile_commands.json").read_text())
    original = next(entry for entry in commands if Path(entry["file"]) == ROOT / path)
    words = shlex.split(original["command"])
    copy = directory / Path(path).name
    copy.write_text(source)
    compiled = copy.with_suffix(".o")
    flags = [*words[: words.index("-o")], "-O0", "-g0", "-w"]
    subprocess.run([*flags, "-c", copy, "-o", compiled], cwd=build, check=True)
    return compiled


def link_scenarios(build, objects, program):
    """The objects come first, so the linker never takes their originals from the libraries."""
    steps = subprocess.check_output(["ninja", "-t", "commands", "test-sim"], cwd=build, text=True)
    linker, *words = shlex.split(steps.splitlines()[-1].removeprefix(": && ").removesuffix(" && :"))
    words[words.index("-o") + 1] = program
    subprocess.run([linker, "-s", *objects, *words], cwd=build, check=True)


def play(program, scenario):
    command = [program, f"--gtest_filter=Scenario.{scenario}"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


@pytest.mark.parametrize("name", FAULTS)
def test_the_simulator_catches(name, build, tmp_path):
    fault = FAULTS[name]
    assert "[  PASSED  ] 1 test." in play(build / "bin" / "test-sim", fault.scenario)

    sources = edited_sources(fault)
    objects = [compile_copy(build, path, source, tmp_path) for path, source in sources.items()]
    link_scenarios(build, objects, tmp_path / "weakened")

    # Only a broken promise counts: not a crash, a stall or the script's own expectations.
    output = play(tmp_path / "weakened", fault.scenario)
    caught = re.search(r'C\+\+ exception with description "(unsafe: .*)" thrown', output)
    assert caught, output
    print(f"{name}: {caught[1]}")
