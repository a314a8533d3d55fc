"""What `doctor` makes of this machine, and of made-up /proc, /sys and /dev trees."""

import json
import subprocess
import sys

import pytest

from stampede import programs
from stampede.doctor import examine

GOOD = {
    "proc/sys/kernel/osrelease": "6.12.9-amd64",
    "proc/sys/net/core/rmem_max": "16777216",
    "proc/cpuinfo": "flags\t: fpu sgx aes sgx_lc",
    "sys/kernel/mm/transparent_hugepage/enabled": "always [madvise] never",
    "sys/class/net/eth0/mtu": "1500",
    "sys/class/net/eth0/operstate": "up",
    "sys/class/infiniband/mlx5_0/ports/1/state": "4: ACTIVE",
    "sys/class/infiniband/mlx5_0/ports/1/link_layer": "Ethernet",
    "dev/sgx_enclave": "",
    "dev/sgx_provision": "",
}
OF_THIS_PROCESS = ("privileges", "toolchains")


def complaints(root, changes):
    for name, text in (GOOD | changes).items():
        if text is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text + "\n")
    (root / "mlx5_core").mkdir()
    (root / "sys/class/net/eth0/device").mkdir()
    (root / "sys/class/net/eth0/device/driver").symlink_to(root / "mlx5_core")
    return [
        each
        for each in examine(root)
        if each.verdict != "ok" and each.area not in OF_THIS_PROCESS and "locked" not in each.fact
    ]


def test_a_machine_that_has_everything(tmp_path):
    assert complaints(tmp_path, {}) == []


@pytest.mark.parametrize(
    ("file", "text", "verdict", "said"),
    [
        ("proc/sys/kernel/osrelease", "5.15.0-91-generic", "limited", "XDP sequencer needs 6.1"),
        ("proc/sys/kernel/osrelease", "4.19.0", "broken", "Upgrade"),
        ("proc/sys/net/core/rmem_max", "212992", "limited", "sysctl -w net.core.rmem_max"),
        ("sys/class/net/eth0/mtu", "9000", "limited", "MTU 9000"),
        ("sys/class/net/eth0/operstate", "down", "limited", "ip link set eth0 up"),
        ("sys/class/infiniband/mlx5_0/ports/1/link_layer", "InfiniBand", "limited", "RoCE"),
        ("proc/cpuinfo", "flags\t: fpu sgx", "limited", "launch control"),
        ("dev/sgx_provision", None, "limited", "/dev/sgx_provision is missing"),
    ],
)
def test_each_lack_is_named_with_advice(tmp_path, file, text, verdict, said):
    (finding,) = complaints(tmp_path, {file: text})
    assert finding.verdict == verdict
    assert finding.advice
    assert said in f"{finding.fact} {finding.advice}"


def test_missing_programs_rule_everything_out(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "PROGRAMS", tmp_path)
    monkeypatch.delenv("STAMPEDE_BIN", raising=False)
    (broken,) = (each for each in examine() if each.verdict == "broken")
    assert "stampede-replica" in broken.fact


def test_a_missing_shared_library_is_named(tmp_path, monkeypatch):
    source, library = tmp_path / "main.c", tmp_path / "libgone.so"
    source.write_text("int main(void) { return 0; }")
    subprocess.run(["gcc", "-shared", source, "-o", library], check=True)
    linked = ["-L", tmp_path, "-Wl,--no-as-needed", "-lgone"]
    subprocess.run(["gcc", source, *linked, "-o", tmp_path / "stampede-replica"], check=True)
    library.unlink()
    monkeypatch.setenv("STAMPEDE_BIN", str(tmp_path))
    assert [each.fact for each in examine() if each.verdict == "broken"] == ["no libgone.so"]


def test_the_command_needs_no_cluster(tmp_path):
    def doctor(*options):
        command = [sys.executable, "-m", "stampede", "doctor", *options]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    findings, table = json.loads(doctor("--json")), doctor()
    areas = {each["area"] for each in findings}
    assert areas == {"kernel", "privileges", "NIC", "RDMA", "SGX", "toolchains"}
    assert all(each["fact"] in table for each in findings)
    assert list(tmp_path.iterdir()) == []
