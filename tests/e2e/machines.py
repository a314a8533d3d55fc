"""Machines on one switch: each has its own network, processes and files, and a root shell.

All that they share is the installed software, which they cannot write.
"""

import configparser
import re
import shlex
import subprocess
from pathlib import Path

from e2e.cluster import STAMPEDE

CHECKOUT = Path(__file__).parents[2]
END = "end of the command, with status"
SET_UP = f"""
set -e
cd {shlex.quote(str(CHECKOUT))}
for private in /run /tmp /dev/shm /home /root /var/lib /usr/local/bin; do
    mount -t tmpfs -o mode=755 none $private
done
chmod 1777 /tmp
mkdir -p "$PWD"
mount --no-canonicalize --bind . "$PWD"
mount -o remount,bind,ro "$PWD"
cp -a /etc /run/etc
mount --bind /run/etc /etc
mkdir -p /etc/systemd/system
mount -o remount,bind,ro /
ln -s {shlex.quote(STAMPEDE)} /usr/local/bin/stampede
ip link set lo up
cd /root
set +e
"""


def can_make_machines():
    probe = subprocess.run(
        ["unshare", "--mount", "--net", "true"], capture_output=True, check=False
    )
    return probe.returncode == 0


class Machine:
    def __init__(self):
        """When its shell ends, so does all that runs on it."""
        self._shell = subprocess.Popen(
            ["unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc", "bash"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            umask=0o022,
            env={"PATH": "/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin", "LANG": "C.UTF-8"},
        )
        self.pid = self._shell.pid
        self.run(SET_UP)

    def power_off(self):
        self._shell.communicate()

    def attempt(self, command):
        """Its status and all that it printed."""
        print(f"{{ {command}\n}} </dev/null; echo {END} $?", file=self._shell.stdin, flush=True)
        said = ""
        for line in self._shell.stdout:
            said += line
            if end := re.search(rf"{END} (\d+)\n", said):
                return int(end[1]), said[: end.start()]
        raise AssertionError(f"the shell ended: {said}")

    def run(self, command):
        status, said = self.attempt(command)
        assert status == 0, f"{command}: {said}"
        return said

    def path(self, inside):
        """How we reach one of its files."""
        whole = Path(self.run("pwd").strip(), inside)
        return Path(f"/proc/{self.pid}/root{whole}")

    def start_unit(self, name):
        """As systemd would, as far as the command, the user and the capabilities go."""
        unit = configparser.ConfigParser()
        unit.read_string(self.path(f"/etc/systemd/system/{name}.service").read_text())
        service = unit["Service"]

        def capabilities(setting):
            granted = service.get(setting, "").lower().replace("cap_", "+")
            return ",".join(["-all", *granted.split()])

        user, ambient = service["User"], capabilities("AmbientCapabilities")
        confined = (
            f"setpriv --reuid {user} --regid {user} --init-groups --no-new-privs "
            f"--bounding-set={capabilities('CapabilityBoundingSet')} "
            f"--inh-caps={ambient} --ambient-caps={ambient} {service['ExecStart']}"
        )
        self.run(
            f"(cd / && umask {service['UMask']} && exec {confined}) >>/run/journal 2>&1 & "
            f"echo $! >/run/{name}.pid"
        )

    def stop_unit(self, name):
        self.run(f"kill $(cat /run/{name}.pid); wait $(cat /run/{name}.pid); true")

    def journal(self):
        return self.attempt("cat /run/journal")[1]


class Switch(Machine):
    def __init__(self):
        super().__init__()
        self.run("ip link add br0 up type bridge")

    def plug_in(self, name, machine, ip):
        """The machine's MAC address ends as its IP address does."""
        mac = f"02:00:00:00:00:{int(ip.rpartition('.')[2]):02x}"
        cable = f"ip link add {name} type veth peer name eth0 address {mac} netns {machine.pid}"
        subprocess.run(["nsenter", f"--net=/proc/{self.pid}/ns/net", *cable.split()], check=True)
        # Without GRO, a veth drops what XDP redirects to it.
        self.run(f"ip link set {name} up master br0 && ethtool -K {name} gro on")
        machine.run(f"ip link set eth0 up && ip address add {ip}/24 dev eth0")
