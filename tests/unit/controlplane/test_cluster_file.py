"""A mistake in a cluster file is reported with its line and a way out."""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stampede.cluster_file import SETTINGS, read_cluster, read_cluster_file
from stampede.cluster_file.tables import Table
from stampede.errors import StampedeError

DOCS = Path(__file__).parents[3] / "docs"
GOOD = """\
version = 1
dev = true
group_address = "10.0.0.100:7000"

[controlplane]
address = "10.0.0.50:7443"

[[sequencer]]
kind = "xdp"
interfaces = [
    "eth0",
]

[[replica]]
address = "10.0.0.1:7000"
mac = "02:00:00:00:00:01"

[[replica]]
address = "10.0.0.2:7000"
mac = "02:00:00:00:00:02"

[[replica]]
address = "10.0.0.3:7000"
mac = "02:00:00:00:00:03"
"""
FOURTH = '[[replica]]\naddress = "10.0.0.4:7000"\nmac = "02:00:00:00:00:04"\n'


def read(text, founded=None):
    return read_cluster(Table.parse(Path("c.toml"), text), founded)


def complaint(text, founded=None):
    with pytest.raises(StampedeError) as raised:
        read(text, founded)
    assert "\n" not in str(raised.value)
    return str(raised.value)


def test_a_misspelt_protocol_passes_only_for_a_program_of_ones_own(monkeypatch):
    text = f'protocol = "orderd"\n{GOOD}'
    monkeypatch.delenv("STAMPEDE_BIN", raising=False)
    assert "not one of ordered" in complaint(text)
    monkeypatch.setenv("STAMPEDE_BIN", "own")
    assert read(text).protocol == "orderd"


def test_the_defaults():
    spec = read(GOOD)
    assert (spec.replication.max_crashed, spec.replication.max_rolled_back) == (1, 1)
    assert (spec.replication.durability, spec.rotate_seconds) == ("disk", 30 * 86400)
    assert spec.host_names == ["sequencer", "replica-0", "replica-1", "replica-2"]
    assert {member.link for member in spec.members("sequencer")} == {"eth0"}
    assert not any(each.metrics for each in (spec.controlplane, *spec.replicas))


@pytest.mark.parametrize(
    ("old", "new", "line", "advice"),
    [
        ("version = 1", "version = 2", 1, "only version = 1"),
        ("dev = true", 'dev = "true"', 2, "true or false, without quotes"),
        ("dev = true", "dev = True", 2, "true and false in small letters"),
        ("dev = true", 'tee = "simulated"', 2, "protects nothing"),
        ("dev = true", 'dev = true\ntransport = "rmda"', 3, "did you mean rdma?"),
        ("dev = true", 'dev = true\ntransport = "rdma"', 4, "multicast group"),
        ("dev = true", "dev = true\nearly_acks = 2", 3, "use 0 to 1"),
        ("dev = true", 'dev = true\nsync_schedule = "random"', 3, "without early_acks"),
        ("dev = true", 'dev = true\nenclave_image = "/x"', 3, "no effect"),
        ("group_address", "group-address", 3, "did you mean group_address?"),
        ("[controlplane]", "[control_plane]", 5, "did you mean controlplane?"),
        ("[controlplane]", "[[controlplane]]", 5, "single brackets"),
        ('"10.0.0.50:7443"', '"owner.example:7443"', 6, "no name"),
        ('"10.0.0.50:7443"', "10.0.0.50:7443", 6, "text in quotes"),
        ('"10.0.0.50:7443"', "\u201c10.0.0.50:7443\u201d", 6, "straight quotes"),
        ('"10.0.0.50:7443"', '"0.0.0.0:7443"', 6, "own address"),
        ("[[sequencer]]", "[sequencer]", 8, "[[sequencer]]"),
        ('"xdp"', '"XDP"', 9, "did you mean xdp?"),
        ('"xdp"', '"software"', 10, "remove this line"),
        ('"eth0",', '"eth0", "eth1"', 14, 'links.sequencer = "eth0"'),
        ('"10.0.0.2:7000"', '"10.0.0.2"', 19, "no port"),
        ('"10.0.0.2:7000"', '"10.0.0.2:70000"', 19, "1 to 65535"),
        ('"10.0.0.2:7000"', '"10.0.0.1:7000"', 19, "replica-0's too"),
        ('"10.0.0.2:7000"', '"10.0.0.100:7000"', 19, "the group's too"),
        ('"10.0.0.2:7000"', '"224.0.0.2:7000"', 19, "one host"),
        ('"10.0.0.2:7000"', '"127.0.0.1:7000"', 19, "other machines cannot reach"),
        ('mac = "02:00:00:00:00:02"', "", 18, "add a line such as mac ="),
        (':03"\n', ':03"\ndurability = "memory"\n', 25, "at the top of the file"),
        (':03"\n', ':03"\nid = 7\n', 25, "counts from 0"),
        (':03"\n', ':03"\nrdma.mtu = 1024\n', 25, "no effect"),
        (':03"\n', f':03"\n{FOURTH}', 25, "odd number"),
        (':03"\n', ':03"\n[keys]\nrotate_every = "monthly"\n', 26, '"30d"'),
        (':03"\n', ':03"\n[attestation]\nmeasurements = ["ab"]\n', 26, "64 hexadecimal"),
    ],
)
def test_a_mistake_has_a_place_and_a_suggestion(old, new, line, advice):
    said = complaint(GOOD.replace(old, new))
    assert said.startswith(f"c.toml:{line}: ")
    assert advice in said


def test_a_cluster_is_not_dev_unless_it_says_so():
    real = GOOD.replace("dev = true", "enclave_heap_mib = 512")
    assert "no enclave would be accepted" in complaint(real)
    spec = read(f'{real}[attestation]\nmeasurements = ["{"AB" * 32}"]')
    assert (spec.dev, spec.tee, spec.attestation.allow_debug) == (False, "openenclave", False)
    assert spec.attestation.measurements == ("ab" * 32,)
    assert "fixed as false at `init`" in complaint(GOOD, spec)


def test_a_later_file_may_add_replicas_and_cannot_renumber_them():
    founded = read(GOOD)
    assert read(GOOD + FOURTH, founded).replication == founded.replication
    without_first = re.sub(r'\[\[replica\]\]\naddress = "10.0.0.1:7000"\n.*\n', "", GOOD) + FOURTH
    assert "this address is replica-1's; add id = 1" in complaint(without_first, founded)
    numbered = without_first.replace('address = "10.0.0.2', 'id = 1\naddress = "10.0.0.2')
    assert [each.id for each in read(numbered, founded).replicas] == [1, 2, 3]


def test_a_file_as_windows_saves_it(tmp_path):
    file = tmp_path / "c.toml"
    file.write_bytes(GOOD.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_cluster_file(file) == read(GOOD)
    for content, cause in ((GOOD.encode("utf-16"), "save it as UTF-8"), (b"#" * 99999, "KiB")):
        file.write_bytes(content)
        with pytest.raises(StampedeError, match=cause):
            read_cluster_file(file)


def test_the_reference_names_every_setting_and_its_example_is_sound():
    page = (DOCS / "cluster-file.md").read_text()
    assert [name for name in SETTINGS if f"`{name}`" not in page] == []
    spec = read(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    assert [member.link for member in spec.members("standby")] == ["eth1", "eth2", "eth1"]


VALUES = [
    "0",
    "-1",
    "1.5",
    "true",
    '""',
    '"\\n"',
    "[]",
    "[1]",
    "[[]]",
    "{}",
    "{a = 1}",
    "2030-01-01",
]
KEYS = [*SETTINGS, "id", "links", "metrics", "name", "stations", "rdma", "keys", "attestation"]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.integers(0, 24), st.sampled_from(KEYS), st.sampled_from(VALUES), st.booleans())
def test_any_value_anywhere_gives_a_spec_or_one_line(at, key, value, replaces):
    lines = GOOD.splitlines()
    if replaces and at < len(lines):
        key = lines.pop(at).partition(" =")[0] or key
    lines.insert(at, f"{key} = {value}")
    with suppress(StampedeError):
        assert read("\n".join(lines)).replicas
        return
    assert complaint("\n".join(lines)).startswith("c.toml")
