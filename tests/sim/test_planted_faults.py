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


def compile_unoptimised(build, source, directory):
    """With the flags of the replica's library. Files in `directory` hide those of the checkout."""
    commands = json.loads((build / "compile_commands.json").read_text())
    original = next(entry for entry in commands if entry["file"].endswith("/stampede_replica.cc"))
    words = shlex.split(original["command"])
    compiled = directory / "weakened.o"
    flags = [*words[: words.index("-o")], "-iquote", directory, "-O0", "-g0", "-w"]
    command = [*flags, "-xc++", "-c", "-", "-o", compiled]
    subprocess.run(command, input=source, text=True, cwd=build, check=True)
    return compiled


@pytest.fixture(scope="module")
def originals(build, tmp_path_factory):
    """The units that hold an edited file, with no call inlined, so that any can be replaced."""
    paths = {edit.path for fault in FAULTS.values() for edit in fault.edits}
    units = [library_unit.read_text() for library_unit in build.glob("units/stampede_*.cc")]
    return [
        compile_unoptimised(build, unit, tmp_path_factory.mktemp("unit"))
        for unit in units
        if any(f'"{path}"' in unit for path in paths)
    ]


def compile_fault(build, fault, directory):
    sources = edited_sources(fault)
    for path, source in sources.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text(source)
    unit = "".join(f'#include "{path}"\n' for path in sources)
    return compile_unoptimised(build, unit, directory)


def link_scenarios(build, objects, program):
    """The linker keeps the first definition of each function, so the objects come first."""
    steps = subprocess.check_output(["ninja", "-t", "commands", "test-sim"], cwd=build, text=True)
    linker, *words = shlex.split(steps.splitlines()[-1].removeprefix(": && ").removesuffix(" && :"))
    words[words.index("-o") + 1] = program
    subprocess.run([linker, "-s", "-Wl,-z,muldefs", *objects, *words], cwd=build, check=True)


def play(program, scenario):
    command = [program, f"--gtest_filter=Scenario.{scenario}"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


@pytest.mark.parametrize("name", FAULTS)
def test_the_simulator_catches(name, build, originals, tmp_path):
    fault = FAULTS[name]
    assert "[  PASSED  ] 1 test." in play(build / "bin" / "test-sim", fault.scenario)

    objects = [compile_fault(build, fault, tmp_path), *originals]
    link_scenarios(build, objects, tmp_path / "weakened")

    # Only a broken promise counts: not a crash, a stall or the script's own expectations.
    output = play(tmp_path / "weakened", fault.scenario)
    caught = re.search(r'C\+\+ exception with description "(unsafe: .*)" thrown', output)
    assert caught, output
    print(f"{name}: {caught[1]}")
