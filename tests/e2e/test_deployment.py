"""Follows docs/deployment.md, command by command, and then looks at what it has made."""

import json
import re
import shutil
from contextlib import ExitStack

import pytest
from e2e.cluster import eventually
from e2e.machines import CHECKOUT, Machine, Switch, can_make_machines

from stampede.dev.options import is_privileged

ADDRESSES = {"owner": 50, "seq": 100, "app": 20, "r0": 1, "r1": 2, "r2": 3, "r3": 4}


def follow(page, machines):
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        heading, *lines = block.splitlines()
        if language == "toml":
            name, file = re.fullmatch(r"# on (\w+), (?:in|at the end of) (\S+)", heading).groups()
            with machines[name].path(file).open("a") as stream:
                stream.write(block)
            continue
        for name in heading.removeprefix("# on ").split(", "):
            for line in lines:
                carry_out(line, machines[name], machines)


def carry_out(line, machine, machines):
    match line.split():
        case ["scp", "-rp", source, target]:
            name, path = target.split(":")
            shutil.copytree(machine.path(source), machines[name].path(path))
        case ["systemctl", "enable", "--now", unit]:
            machine.start_unit(unit)
        case ["systemctl", "disable", "--now", unit]:
            machine.stop_unit(unit)
        case _ if "# soon prints: " in line:
            awaited = line.partition("prints: ")[2]
            eventually(lambda: machine.attempt(line)[1], lambda said: awaited in said)
        case _:
            assert line.partition("# prints: ")[2] in machine.run(line)


@pytest.fixture(scope="module")
def machines():
    if not (is_privileged() and can_make_machines()):
        pytest.skip("separate machines need root")
    with ExitStack() as stack:
        switch = Switch()
        stack.callback(switch.power_off)
        made = {}
        for name, number in ADDRESSES.items():
            made[name] = machine = Machine()
            stack.callback(machine.power_off)
            stack.callback(lambda name=name: print(f"--- {name}\n{made[name].journal()}"))
            switch.plug_in(name, machine, f"10.0.0.{number}")
        follow((CHECKOUT / "docs/deployment.md").read_text(), made)
        yield made


def status(machines):
    return json.loads(machines["owner"].run("admin status --json"))


def test_the_page_ends_with_a_cluster_that_serves_on_the_fast_path(machines):
    found = eventually(lambda: status(machines), lambda it: not it["waiting_for"])
    assert (found["serving"], found["path"], found["dev"]) == (True, "sequenced", True)
    assert list(found["replicas"]) == ["replica-1", "replica-2", "replica-3"]
    assert "dev cluster" in machines["owner"].run("admin status")
    load = "--keys 20 --clients 4 --rate 200 --warmup 0 --seconds 0.3 --timeout 30"

    def fast_path_share():
        result = json.loads(machines["owner"].run(f"admin bench --json {load}"))
        assert result["errors"] == 0
        return result["fast_path_share"]

    eventually(fast_path_share)


def test_secrets_stay_on_the_owners_machine(machines):
    root_key = machines["owner"].path("controlplane/root.key").read_text().split()[1]
    places = f"--exclude-dir='{CHECKOUT.name}' /var/lib /run/journal /tmp"  # It may lie in /tmp.
    search = f"grep -rlsa -e {root_key} -e shop/greeting {places}"
    assert "root.key" in machines["owner"].attempt(search)[1]
    for name in ("seq", "r0", "r1", "r2", "r3"):
        assert machines[name].attempt(search)[1] == ""
    assert machines["owner"].run("find /var/lib/stampede -type f -perm /077") == ""
    assert "Read-only" in machines["r1"].attempt(f"touch '{CHECKOUT}/shared'")[1]


def test_root_is_told_whose_directory_it_is(machines):
    command = "stampede --dir /var/lib/stampede/cluster reconfigure /etc/stampede.toml"
    assert "runuser -u stampede" in machines["owner"].attempt(command)[1]


def test_a_removed_machine_is_refused(machines):
    machines["r0"].start_unit("stampede-replica")
    eventually(lambda: "refused this replica" in machines["r0"].journal())
    assert "replica-0" in machines["owner"].run("admin audit | grep refusal")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_units(machines):
    assert machines["app"].run(f"systemd-analyze verify '{CHECKOUT}'/systemd/*.service") == ""


def test_it_fails_over_without_the_control_plane_and_each_machine_can_ask(machines):
    leader = "r" + eventually(lambda: status(machines)["leader"]).removeprefix("replica-")
    machines["owner"].stop_unit("stampede-controlplane")
    machines[leader].stop_unit("stampede-replica")
    machines["app"].run("stampede put --timeout 30 shop/orphaned yes")

    survivor = machines[min({"r1", "r2", "r3"} - {leader})]
    ask = "stampede --dir /var/lib/stampede/replica status"
    assert re.search("on this machine, is (leader|follower)", survivor.run(ask))
    assert "does not answer" in machines[leader].attempt(ask)[1]
    eventually(lambda: "answered a read" in machines["app"].attempt("stampede status")[1])
    assert "control plane is down" in machines["owner"].attempt("admin status")[1]

    machines[leader].start_unit("stampede-replica")
    machines["owner"].start_unit("stampede-controlplane")
    eventually(lambda: status(machines).get("waiting_for") == [])
    assert machines["app"].run("stampede get shop/orphaned") == "yes"
