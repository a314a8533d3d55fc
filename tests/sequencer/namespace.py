"""A network namespace without a name, which goes when its last user does."""

import ctypes
import os
import subprocess
from contextlib import contextmanager

CLONE_NEWNET = 0x40000000
libc = ctypes.CDLL(None, use_errno=True)


def check(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def open_current():
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


@contextmanager
def returning():
    home = open_current()
    try:
        yield
    finally:
        if os.fstat(home).st_ino != os.stat("/proc/thread-self/ns/net").st_ino:  # noqa: PTH116
            check(libc.setns(home, CLONE_NEWNET))
        os.close(home)


class Namespace:
    def __init__(self):
        with returning():
            check(libc.unshare(CLONE_NEWNET))
            self.fd = open_current()
        self.path = f"/proc/{os.getpid()}/fd/{self.fd}"
        # IPv6 would announce every new link, and the tests count frames.
        self.run("sysctl", "-qew", "net.ipv6.conf.default.disable_ipv6=1")
        self.ip("link set lo up")

    @contextmanager
    def entered(self):
        """Sockets and processes that this thread makes meanwhile belong to the namespace."""
        with returning():
            check(libc.setns(self.fd, CLONE_NEWNET))
            yield

    def run(self, *argv, stdin=""):
        with self.entered():
            subprocess.run(argv, input=stdin, text=True, check=True, stdout=subprocess.DEVNULL)

    def ip(self, *commands):
        self.run("ip", "-batch", "-", stdin="\n".join(commands) + "\n")

    def close(self):
        os.close(self.fd)
