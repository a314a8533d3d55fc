"""Clients that are issued by name: their prefixes through each interface, and their revocation."""

import json

import pytest
from e2e.cluster import BACKENDS, Cluster, eventually
from e2e.etcd.client import EVERYTHING, prefix, refusal
from e2e.etcd.servers import gateway_of

from stampede.client import Client, ClientError, Compare, PermissionDeniedError, Put, Range

PATIENCE = 60
GRANT = ("--read-write", "app/", "--read", "shared/", "--write", "drop/")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """On loopback, where this process can reach it."""
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.up(*BACKENDS["software"])
        with Client(cluster.dir, timeout=PATIENCE) as owner:
            for key in ("secret", "app", "app0", "shared/news", "drop/letter"):
                owner.put(key, "the owner's")
        yield cluster
    finally:
        cluster.down()


def issue(cluster, name, *permissions):
    cluster.run("clients", "issue", name, *permissions)
    return Cluster(cluster.dir / "clients" / name)


@pytest.fixture(scope="module")
def app(cluster):
    return issue(cluster, "app", *GRANT)


def test_the_command_keeps_to_the_prefixes(cluster, app):
    app.put("app/own", "mine")
    assert app.get("shared/news") == b"the owner's"
    for words in (("get", "secret"), ("get", "--prefix", "app"), ("del", "shared/news")):
        assert "permission denied" in app.fails(*words, "--timeout", PATIENCE)
    assert "control plane's state" in app.fails("clients", "issue", "more", "--full")


def test_the_python_client_keeps_to_the_prefixes(cluster, app):
    with (
        Client(app.dir, timeout=PATIENCE) as client,
        Client(cluster.dir, timeout=PATIENCE) as owner,
    ):
        client.put("drop/box", "in")
        assert client.txn(
            [Compare("shared/news", "version", "==", 1)], [Put("app/k", "v")]
        ).succeeded
        for outside in (
            lambda: client.get("secret"),
            lambda: client.get("missing"),
            lambda: client.get("drop/letter"),
            lambda: client.put("drop/letter", "", previous=True),
            lambda: client.put("shared/news", "mine"),
            lambda: client.execute(Range("app/", "app1")),
            lambda: client.txn([Compare("secret", "value", ">", "t")], [Put("app/leak", "yes")]),
            lambda: client.txn([], [Put("app/leak", "yes")], [Range("secret")]),
            lambda: client.compact(1),
        ):
            with pytest.raises(PermissionDeniedError):
                outside()
        assert owner.get("app/leak").value is None
        for key in ("secret", "drop/", ""):
            with pytest.raises(PermissionDeniedError), client.watch(key, prefix=True) as watch:
                watch.next(PATIENCE)

        # Two watches share one read, whose range takes in the key between them.
        with client.watch("app/", prefix=True) as own, client.watch("shared/w") as shared:
            for key in ("between", "app/w", "shared/w"):
                owner.put(key, "new")
            assert own.next(PATIENCE).entry.key == b"app/w"
            assert shared.next(PATIENCE).entry.key == b"shared/w"


def test_the_gateway_keeps_to_the_prefixes(app):
    with gateway_of(app) as gateway:
        etcd = gateway.etcd
        watch = etcd.watch().create(**prefix(b"app/etcd"))
        etcd.Put(key=b"app/etcd", value=b"mine")
        assert len(watch.events(1)) == 1
        watch.close()
        for call, fields in (
            (etcd.Range, {"key": b"secret"}),
            (etcd.Range, EVERYTHING),
            (etcd.Put, {"key": b"shared/news"}),
            (etcd.Txn, {"compare": [{"key": b"secret"}]}),
        ):
            assert refusal(call, **fields)[0] == "PERMISSION_DENIED"
        watch = etcd.watch()
        watch.send(create={"key": b"secret", "start_revision": 1})
        while not (response := watch.next()).canceled:
            assert not response.events
        assert "permission denied" in response.cancel_reason
        watch.close()


def is_served(client):
    try:
        return bool(client.get("shared/news").value)
    except ClientError:
        return False


def test_a_revoked_client_is_refused_even_with_the_keys_that_it_holds(cluster, app):
    leaver = issue(cluster, "leaver", "--full")
    leaver.put("last word", "before")
    with Client(leaver.dir, timeout=1) as connected, Client(app.dir, timeout=PATIENCE) as bystander:
        eventually(lambda: is_served(connected))
        assert is_served(bystander)
        cluster.run("clients", "revoke", "leaver")
        with pytest.raises(ClientError):
            connected.put("last word", "after")
        assert cluster.counter("rejected_unknown_client") > 0
        before = cluster.counter("rejected_unknown_key")
        bystander.put("app/still", "served")  # It has been idle, and tries the retired key first.
        assert cluster.counter("rejected_unknown_key") > before

    issue(cluster, "leaver", "--read", "x/", "--out", cluster.dir / "namesake")
    leaver.fails("get", "--timeout", 0.5, "last word")
    assert cluster.get("last word") == b"before"


def test_clients_are_listed_and_mistakes_refused(cluster, app, tmp_path):
    (tmp_path / "notes.txt").touch()
    for words, cause in (
        (("issue", "app", "--full"), "named app already"),
        (("issue", "../up", "--full"), "cannot name a client"),
        (("issue", "new"), "give either"),
        (("issue", "new", "--read", ""), "empty prefix"),
        (("issue", "new", "--full", "--out", tmp_path), "holds notes.txt"),
        (("revoke", "nobody"), "no client is named"),
    ):
        assert cause in cluster.fails("clients", *words)
    listed = {it["name"]: it for it in json.loads(cluster.run("clients", "list", "--json").stdout)}
    assert "new" not in listed
    assert (listed["app"]["read"], listed["app"]["write"]) == (
        ["app/", "shared/"],
        ["app/", "drop/"],
    )
