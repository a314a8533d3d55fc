"""The software sequencer on loopback, and the control socket. Neither needs privileges."""

import json
import os
import socket
import stat
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from sequencer.reference import stamped
from sequencer.rig import PATIENCE_SECONDS, request, wait_until

from stampede.programs import find_program
from stampede.sequencers import Group, Member, SequencerError, connect
from stampede.unix_socket import short_path


@pytest.fixture
def control_socket(tmp_path):
    return tmp_path / "control.sock"


@pytest.fixture
def process(control_socket):
    with subprocess.Popen([find_program("stampede-sequencer"), "software", control_socket]) as it:
        wait_until(lambda: ask(control_socket, b'{"op":"status"}'))
        yield it
        it.kill()


@pytest.fixture
def member():
    with socket.socket(type=socket.SOCK_DGRAM) as it:
        it.settimeout(PATIENCE_SECONDS)
        it.bind(("127.0.0.1", 0))
        yield it


@pytest.fixture
def group(member):
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        return Group(1, 1, os.urandom(8), *free.getsockname(), (Member(*member.getsockname()),))


def ask(path, line):
    with socket.socket(socket.AF_UNIX) as connection, short_path(path) as address:
        if connection.connect_ex(address) != 0:
            return None
        connection.sendall(line + b"\n")
        return json.loads(connection.recv(4096))


def test_stamps_on_loopback_and_sleeps_when_idle(process, control_socket, member, group):
    connect("software", control_socket).program(group)
    for number, size in enumerate([0, 100, 8908], start=1):
        payload = request(group, os.urandom(size))
        member.sendto(payload, (group.ip, group.port))
        assert member.recv(9000) == stamped(payload, group.key, group.epoch, number)
    wait_until(lambda: "State:\tS" in Path(f"/proc/{process.pid}/status").read_text())


def test_only_the_owner_can_open_the_control_socket(process, control_socket):
    assert stat.S_IMODE(control_socket.stat().st_mode) == 0o600


def test_an_address_in_use_is_named(process, control_socket, member, group):
    driver = connect("software", control_socket)
    with pytest.raises(SequencerError, match=r"cannot listen on 127\.0\.0\.1:\d+: Address already"):
        driver.program(replace(group, port=member.getsockname()[1]))
    assert driver.status().groups == {}


def test_bad_requests_are_refused_without_being_quoted(process, control_socket):
    for line in [
        b"",
        b"[" * 4000,
        b'{"op":"program","key":[77777',
        b'{"op":"program","group":1,"epoch":1,"key":[77777,0,0,0,0,0,0,0]}',
        b'{"op":"remove","group":4294967297}',
        b'{"op":"\xff"}',
        b'{"op":"reboot"}',
    ]:
        assert "77777" not in ask(control_socket, line)["error"]
    assert connect("software", control_socket).status().groups == {}


def test_a_key_is_never_printed(group):
    assert repr(group.key) not in repr(group)
