"""Looks at what this machine offers each part, and changes nothing."""

import os
import re
import resource
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from stampede import programs
from stampede.dev.options import NETWORK_TOOLS, is_privileged
from stampede.errors import StampedeError

# "limited" rules out one way to run, and "broken" all of them.
Verdict = Literal["ok", "limited", "broken"]

OLDEST_KERNEL = (5, 3)  # For pidfds.
OLDEST_XDP_KERNEL = (6, 1)
SOCKET_BUFFER_BYTES = 16 << 20
MAX_XDP_MTU = 3000
LOCKED_BYTES = 64 << 20  # A replica locks about 4 MiB for itself and for each peer.
XDP_DRIVERS = ("bnxt_en", "ena", "i40e", "ice", "igb", "igc", "ixgbe", "mlx5_core", "virtio_net")
NEEDED_PROGRAMS = ("backup", "client", "gateway", "replica", "sequencer", "wire")


@dataclass(frozen=True)
class Finding:
    area: str
    verdict: Verdict
    fact: str
    advice: str = ""


def _judge(area: str, good: bool, fact: str, advice: str, bad: Verdict = "limited") -> Finding:
    return Finding(area, "ok", fact) if good else Finding(area, bad, fact, advice)


def _read(path: Path) -> str:
    """Empty if the kernel does not have it, or will not say."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _have(program: str) -> bool:
    try:
        return bool(programs.find_program(program))
    except StampedeError:
        return False


def _missing_libraries(names: list[str]) -> list[str]:
    """The shared libraries that programs of ours need, and the loader cannot find."""
    if not shutil.which("ldd"):
        return []
    paths = [programs.find_program(name) for name in names]
    listing = subprocess.run(["ldd", *paths], capture_output=True, text=True, check=False).stdout
    return sorted(set(re.findall(r"(\S+) => not found", listing)))


def _present(area: str, what: str, missing: list[str], advice: str) -> Finding:
    fact = f"{what}: no {', '.join(missing)}" if missing else f"{what}: installed"
    return _judge(area, not missing, fact, advice)


def kernel(root: Path) -> Iterator[Finding]:
    release = _read(root / "proc/sys/kernel/osrelease")
    version = tuple(map(int, re.findall(r"\d+", release)[:2]))
    usable = version >= OLDEST_KERNEL
    yield _judge(
        "kernel",
        version >= OLDEST_XDP_KERNEL,
        f"Linux {release or 'of an unknown version'}",
        "The XDP sequencer needs 6.1: upgrade, or use the software one."
        if usable
        else "Upgrade to 6.1 or later.",
        "limited" if usable else "broken",
    )
    for name in ("rmem_max", "wmem_max"):
        if size := _read(root / "proc/sys/net/core" / name):
            yield _judge(
                "kernel",
                int(size) >= SOCKET_BUFFER_BYTES,
                f"net.core.{name} is {size}",
                "Parts without CAP_NET_ADMIN may lose bursts: "
                f"sysctl -w net.core.{name}={SOCKET_BUFFER_BYTES}",
            )
    pages = root / "sys/kernel/mm/transparent_hugepage/enabled"
    if mode := re.search(r"\[(\w+)\]", _read(pages)):
        advice = f"Replicas run faster with them: echo madvise > /{pages.relative_to(root)}"
        yield _judge("kernel", mode[1] != "never", f"transparent huge pages: {mode[1]}", advice)


def privileges() -> Iterator[Finding]:
    held = is_privileged()
    yield _judge(
        "privileges",
        held,
        f"{'may' if held else 'may not'} load BPF and make network namespaces",
        "The XDP sequencer and dev's emulated networks need root. All else runs without.",
    )


def nics(root: Path) -> Iterator[Finding]:
    cards = sorted(path.parents[1] for path in root.glob("sys/class/net/*/device/driver"))
    if not cards:
        yield Finding("NIC", "limited", "no network card", "Only clusters on one machine run here.")
    for card in cards:
        driver = (card / "device/driver").resolve().name
        mtu, state = int(_read(card / "mtu") or 0), _read(card / "operstate")
        advice = []
        if state == "down":
            advice.append(f"To use it: ip link set {card.name} up.")
        if driver not in XDP_DRIVERS:
            advice.append("For an XDP sequencer, check that this driver has native XDP.")
        if not 1500 <= mtu <= MAX_XDP_MTU:
            advice.append(f"Packets need an MTU of 1500, and XDP one of at most {MAX_XDP_MTU}.")
        fact = f"{card.name}: driver {driver}, MTU {mtu}, link {state}"
        yield _judge("NIC", not advice, fact, " ".join(advice))


def rdma(root: Path) -> Iterator[Finding]:
    ports = sorted(root.glob("sys/class/infiniband/*/ports/*"))
    if not ports:
        advice = "UDP works without. To try RDMA on Soft-RoCE: modprobe rdma_rxe"
        yield Finding("RDMA", "limited", "no RDMA device", advice)
        return
    for port in ports:
        state, layer = _read(port / "state").split(" ")[-1], _read(port / "link_layer")
        yield _judge(
            "RDMA",
            (state, layer) == ("ACTIVE", "Ethernet"),
            f"{port.parents[1].name} port {port.name}: {state}, {layer}",
            "The transport needs an active RoCE port: set it to Ethernet, and bring its link up.",
        )
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    unlimited = limit == resource.RLIM_INFINITY
    yield _judge(
        "RDMA",
        unlimited or limit >= LOCKED_BYTES,
        f"locked memory: {'unlimited' if unlimited else f'{limit >> 10} KiB'}",
        f"Raise it: ulimit -l {LOCKED_BYTES >> 10}, or LimitMEMLOCK in the unit.",
    )


def sgx(root: Path) -> Iterator[Finding]:
    if not {"sgx", "sgx_lc"} <= set(_read(root / "proc/cpuinfo").split()):
        advice = "Only dev clusters run here, unprotected. If the CPU has it, see the BIOS."
        yield Finding("SGX", "limited", "no SGX with flexible launch control", advice)
        return
    for name in ("sgx_enclave", "sgx_provision"):
        device = root / "dev" / name
        if not device.exists():
            advice = "Boot a kernel with CONFIG_X86_SGX, or pass the device into this container."
            yield Finding("SGX", "limited", f"/dev/{name} is missing", advice)
            continue
        usable = os.access(device, os.R_OK | os.W_OK)
        fact = f"/dev/{name} is {'open' if usable else 'closed'} to this user"
        yield _judge("SGX", usable, fact, "Add the replica's user to the group that owns it.")


def toolchains() -> Iterator[Finding]:
    def absent(*tools: str) -> list[str]:
        return [tool for tool in tools if not shutil.which(tool)]

    needed = [f"stampede-{name}" for name in NEEDED_PROGRAMS]
    lacking = [name for name in needed if not _have(name)]
    fact = f"no {', '.join(lacking)}" if lacking else f"programs: {programs.PROGRAMS}"
    yield _judge("toolchains", not lacking, fact, f"To mend it, {programs.REBUILD}.", "broken")
    if not lacking and (libraries := _missing_libraries(needed)):
        advice = "Install the system packages that hold them."
        yield Finding("toolchains", "broken", f"no {', '.join(libraries)}", advice)
    yield _present(
        "toolchains",
        "Open Enclave",
        [name for name in ("stampede-enclave.signed", "stampede-verify-sgx") if not _have(name)],
        f"For SGX, install its SDK in /opt/openenclave, then {programs.REBUILD}.",
    )
    yield _present(
        "toolchains",
        "Mininet",
        absent(*NETWORK_TOOLS) + ["Python module mininet"] * (not find_spec("mininet")),
        f"`dev up` stays on loopback. Install {' '.join(sorted(set(NETWORK_TOOLS.values())))}, "
        "and make the virtualenv with --system-site-packages.",
    )
    yield _present(
        "toolchains",
        "P4",
        absent("p4c-bm2-ss", "simple_switch_grpc") + ["finsy"] * (not find_spec("finsy")),
        "For the bmv2 sequencer, install p4c, bmv2 and the Python package finsy.",
    )
    yield _present(
        "toolchains",
        "C++ build tools",
        absent("clang++-19", "cmake", "ninja"),
        "To build from source, install clang-19, cmake and ninja-build.",
    )


def examine(root: Path = Path("/")) -> list[Finding]:
    """`root` holds /proc, /sys and /dev."""
    return [*kernel(root), *privileges(), *nics(root), *rdma(root), *sgx(root), *toolchains()]
