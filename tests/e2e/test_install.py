"""Each way to install gives what works outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from e2e.cluster import eventually

ROOT = Path(__file__).resolve().parents[2]
# With ccache, a build in the same place below its source as ours compiles next to nothing.
LIKE_OURS = "--config-settings=build-dir=build"
PYTHON_CLIENT = """
from stampede.client import Client
from stampede.sequencers.p4_compiler import SOURCES
assert (SOURCES / "v1model.p4").is_file()
with Client("cluster", timeout=60) as client:
    client.put(b"from", b"python")
"""

pytestmark = pytest.mark.timeout(3600)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A copy of the checkout with nothing built."""
    copy = tmp_path / "source"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("build", ".git", "__pycache__"))
    monkeypatch.setenv("CCACHE_BASEDIR", str(copy))
    for name in ("PYTHONPATH", "STAMPEDE_BIN", "STAMPEDE_DIR"):
        monkeypatch.delenv(name, raising=False)
    return copy


def pip(python, *arguments, **options):
    run(sys.executable, "-m", "pip", "--python", python, *arguments, **options)


def from_wheel(python, source):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", "dist", LIKE_OURS, ".", cwd=source)
    pip(python, "install", "--no-compile", *source.glob("dist/stampede-*.whl"))


def from_git(python, source):
    who = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (["init"], ["add", "."], [*who, "commit", "-m", "All"]):
        run("git", *command, cwd=source)
    # pip clones into a directory of its own below this one.
    scratch = {"TMPDIR": str(source.parent), "CCACHE_BASEDIR": str(source.parent)}
    pip(python, "install", LIKE_OURS, f"git+{source.as_uri()}", env=os.environ | scratch)


def from_directory(python, source):
    """As on a machine that has compiled nothing yet."""
    pip(python, "install", ".", cwd=source, env=os.environ | {"CCACHE_DISABLE": "1"})


@pytest.mark.parametrize(
    "install",
    [from_wheel, from_git, pytest.param(from_directory, marks=pytest.mark.soak)],
)
def test_an_install_serves_from_an_empty_directory(install, source, tmp_path):
    venv, empty = tmp_path / "venv", tmp_path / "empty"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    install(venv / "bin/python", source)
    shutil.rmtree(source)
    empty.mkdir()

    def stampede(*arguments):
        return run(venv / "bin/stampede", "--dir", "cluster", *arguments, cwd=empty)

    findings = json.loads(stampede("doctor", "--json"))
    assert any(each["fact"].startswith(f"programs: {venv}") for each in findings)
    try:
        assert "loopback" in stampede("dev", "up")  # This virtualenv cannot see Mininet.
        stampede("put", "--timeout", "60", "colour", "blue")
        assert stampede("get", "--timeout", "60", "colour") == "blue"
        run(venv / "bin/python", "-c", PYTHON_CLIENT, cwd=empty)
        assert stampede("get", "--timeout", "60", "from") == "python"
        eventually(lambda: "Serving" in stampede("status"))
        assert list(empty.glob("cluster/hosts/replica-0/*.service"))
    finally:
        if (empty / "cluster/run").exists():
            stampede("dev", "down")


def test_an_outside_project_builds_against_the_cmake_package(new_cluster, tmp_path):
    run("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "staged")
    prefix = (tmp_path / "staged").rename(tmp_path / "moved")
    assert (prefix / "bin/stampede-replica").is_file()
    shutil.copy(ROOT / "host/client/example.cc", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\n"
        "project(outside CXX)\n"
        "find_package(stampede 0.1 REQUIRED)\n"
        "add_executable(example example.cc)\n"
        "target_link_libraries(example stampede::client)\n"
    )
    run("cmake", "-GNinja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("ninja", "-C", "build", cwd=tmp_path)

    cluster = new_cluster("software")
    assert "lime is green" in run(tmp_path / "build/example", cluster.directory.client_config)
    assert cluster.get("fruit/apple") == b"golden"
