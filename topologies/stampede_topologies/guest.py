"""Runs a command where there is Soft-RoCE: `python -m stampede_topologies.guest COMMAND...`.

That is this machine if its kernel has `rdma_rxe` loaded. Otherwise it is Debian's kernel under
QEMU's software emulation. The guest has no network device, and sees this machine's files read-only
under a layer in its own memory, so it changes nothing here. Times taken in it mean nothing.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from stampede_topologies.soft_roce import has_soft_roce

KERNEL_DIRECTORY = Path(sys.prefix).parent / "guest-kernel"
TOOLS = {"qemu-system-x86_64": "qemu-system-x86", "busybox": "busybox-static", "modinfo": "kmod"}
MODULES = (
    "virtio_pci",
    "9pnet_virtio",
    "9p",
    "overlay",
    "veth",
    "bridge",
    "crc32_generic",
    "ib_uverbs",
    "rdma_rxe",
)
PASSED_VARIABLES = ("PATH", "HOME", "LANG", "STAMPEDE_BIN")
# What Open Enclave needs and no more: newer features only slow the emulator down.
PROCESSOR = "Westmere,+rdrand,+fsgsbase,+xsave"
# Its clock runs 1 ns for each instruction, so a busy machine slows it down but trips no timeout.
CLOCK = "shift=0,sleep=on"
MEMORY_MIB = 4096
EXIT_MARK = "stampede-guest-exit"

INIT = """#!/busybox sh
/busybox mkdir /bin /lower /layer /new
/busybox --install -s /bin
export PATH=/bin
for module in /modules/*; do insmod $module; done
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /lower
mount -t tmpfs layer /layer
mkdir /layer/upper /layer/work
mount -t overlay -o lowerdir=/lower,upperdir=/layer/upper,workdir=/layer/work root /new
mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -t devtmpfs dev /new/dev
mkdir /new/dev/pts
mount -t devpts pts /new/dev/pts
ln -s /proc/self/fd /new/dev/fd
ln -s /proc/self/fd/0 /new/dev/stdin
mount -t tmpfs run /new/run
cp /busybox /job /new/run/
ip link set lo up
stty -onlcr
exec switch_root /new /run/busybox sh /run/job
"""


class GuestError(Exception):
    """The guest cannot be had."""


def why_no_guest() -> str | None:
    missing = [package for tool, package in TOOLS.items() if not shutil.which(_system_tool(tool))]
    return f"the Soft-RoCE guest needs {', '.join(missing)}" if missing else None


def _system_tool(name: str) -> str:
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or name


def _output(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise GuestError(f"{command[0]} failed: {' '.join(done.stderr.split())}")
    return done.stdout


def _unpack_kernel(into: Path) -> None:
    """Takes the image and the modules, in loading order, out of Debian's package."""
    depends = _output("apt-cache", "depends", "linux-image-amd64")
    if (package := re.search(r"Depends: (linux-image-\S+)", depends)) is None:
        raise GuestError("apt knows no linux-image-amd64: run `apt-get update`")
    with tempfile.TemporaryDirectory(dir=into.parent) as name:
        scratch = Path(name)
        _output("apt-get", "download", package[1], cwd=scratch)
        _output("dpkg-deb", "--extract", next(scratch.glob("*.deb")), scratch / "tree")
        available = {path.name.partition(".")[0]: path for path in scratch.rglob("*.ko*")}
        ordered: dict[str, Path] = {}

        def add(module: str) -> None:
            if module in available and module not in ordered:  # Or else it is built in.
                needs = _output(_system_tool("modinfo"), "-F", "depends", available[module])
                for needed in needs.strip().split(","):
                    add(needed)
                ordered[module] = available[module]

        for module in MODULES:
            add(module)
        (scratch / "kernel/modules").mkdir(parents=True)
        for index, path in enumerate(ordered.values()):
            path.rename(scratch / "kernel/modules" / f"{index:02}-{path.name}")
        next(scratch.glob("tree/boot/vmlinuz-*")).rename(scratch / "kernel/vmlinuz")
        (scratch / "kernel").rename(into)


def _write_initramfs(command: list[str], scratch: Path) -> Path:
    root = scratch / "root"
    shutil.copytree(KERNEL_DIRECTORY / "modules", root / "modules")
    shutil.copy(_system_tool("busybox"), root / "busybox")
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    variables = [f"{name}={os.environ[name]}" for name in PASSED_VARIABLES if name in os.environ]
    run = shlex.join(["/usr/bin/env", "-i", "-C", str(Path.cwd()), *variables, *command])
    (root / "job").write_text(
        f"{run} </dev/null 2>&1\necho {EXIT_MARK} $?\n/run/busybox reboot -f\n"
    )
    archive = scratch / "initramfs"
    pack = f"./busybox find . | ./busybox cpio -o -H newc > {shlex.quote(str(archive))}"
    _output("sh", "-c", pack, cwd=root)
    return archive


def run_in_guest(command: list[str]) -> int:
    """Prints what the command prints, and returns its exit status."""
    if reason := why_no_guest():
        raise GuestError(reason)
    if not KERNEL_DIRECTORY.exists():
        _unpack_kernel(KERNEL_DIRECTORY)
    share = "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"
    with tempfile.TemporaryDirectory() as scratch:
        qemu = [
            *("setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64"),
            *("-accel", "tcg", "-cpu", PROCESSOR, "-icount", CLOCK, "-m", str(MEMORY_MIB)),
            *("-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"),
            *("-kernel", str(KERNEL_DIRECTORY / "vmlinuz")),
            *("-initrd", str(_write_initramfs(command, Path(scratch)))),
            *("-append", "console=ttyS0 loglevel=2 panic=-1 mitigations=off cryptomgr.notests"),
            *("-virtfs", share),
        ]
        with subprocess.Popen(
            qemu, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace"
        ) as guest:
            try:
                for line in guest.stdout or ():
                    text, mark, status = line.partition(EXIT_MARK)
                    print(text, end="", flush=True)
                    if mark:
                        return int(status)
            finally:
                guest.kill()
    raise GuestError("the guest ended before the command did")


def main() -> None:
    command = sys.argv[1:]
    if not command:
        sys.exit("usage: python -m stampede_topologies.guest COMMAND...")
    try:
        if has_soft_roce():
            os.execvp(command[0], command)
        sys.exit(run_in_guest(command))
    except (GuestError, OSError) as error:
        sys.exit(f"stampede: {error}")


if __name__ == "__main__":
    main()
