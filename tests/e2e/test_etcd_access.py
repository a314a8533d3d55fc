"""Who can reach a gateway, `dev up --etcd-port`, and `stampede import`."""

import stat
import subprocess

import grpc
import pytest
from e2e.etcd.certificates import issue
from e2e.etcd.client import EVERYTHING, Etcd, prefix, refusal
from e2e.etcd.servers import Etcdctl, free_ports, gateway_of, real_etcd, running

from stampede.logs import message_of

pytestmark = pytest.mark.backends("software")


def test_by_default_it_is_a_socket_for_its_owner_alone(shared):
    with running(shared.argv("gateway"), stderr=subprocess.PIPE, text=True) as gateway:
        path = shared.dir / "etcd.sock"
        assert message_of(gateway.stderr.readline()) == f"serving etcd's API on unix://{path}"
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert "another server listens" in shared.fails("gateway")
        gateway.terminate()
        assert gateway.wait() == 0


def test_tcp_needs_mutual_tls_or_plain_loopback(shared):
    assert "needs mutual TLS" in shared.fails("gateway", "--listen", "127.0.0.1:1")
    assert "not HOST:PORT" in shared.fails("gateway", "--plain", "--listen", "127.0.0.1")
    # An address for documentation, which no interface has.
    assert "only for loopback" in shared.fails("gateway", "--plain", "--listen", "192.0.2.1:1")


def test_only_the_authoritys_clients_get_in(shared, tmp_path):
    authority = issue(tmp_path, "authority")
    server, client = issue(tmp_path, "server", authority), issue(tmp_path, "client", authority)
    stranger = issue(tmp_path, "stranger", issue(tmp_path, "other"))
    address = f"127.0.0.1:{free_ports(1)[0]}"

    def connect(identity):
        own = [path.read_bytes() for path in reversed(identity)]
        return Etcd(address, grpc.ssl_channel_credentials(authority[0].read_bytes(), *own))

    def files(identity, ca=authority[0]):
        return "--cert", identity[0], "--key", identity[1], "--ca", ca

    assert "cannot use the key" in shared.fails(
        "gateway", "--listen", address, *files((server[0], client[1]))
    )
    with gateway_of(shared, "--listen", address, *files(server)):
        with connect(client) as etcd:
            etcd.Put(key=b"tls", value=bytes(1 << 20))
            assert len(etcd.Range(key=b"tls").kvs[0].value) == 1 << 20
        for outsider in (connect(stranger), connect(()), Etcd(address)):
            with outsider:
                assert refusal(outsider.Range, key=b"tls")[0] == "UNAVAILABLE"
        copy = ("import", f"https://{address}", "--overwrite", "--prefix", "tls")
        assert b"Copied 1 keys" in shared.run(*copy, *files(client)).stdout
        assert "verify failed" in shared.fails(*copy, *files(client, tmp_path / "other.crt"))


def import_and_compare(source, url, cluster, count):
    lease = source.LeaseGrant(ttl=600).id
    source.put_all([b"in/%06d\xff" % i for i in range(count)], b"\0value")
    source.Put(key=b"in/large", value=bytes(1 << 20), lease=lease)
    source.Put(key=b"out")
    with gateway_of(cluster) as gateway:

        def contents(etcd, keys):
            return [(item.key, item.value, item.lease) for item in etcd.Range(**keys).kvs]

        said = cluster.run("import", url, "--prefix", "in/").stdout.decode()
        assert said.startswith(f"Copied {count + 1} keys and 1 leases")
        assert contents(gateway.etcd, prefix(b"in/")) == contents(source, prefix(b"in/"))
        assert gateway.etcd.Range(key=b"out").count == 0
        assert gateway.etcd.LeaseTimeToLive(id=lease).granted_ttl == 600
        assert "has keys already" in cluster.fails("import", url)
        cluster.run("import", url, "--overwrite")
        assert set(contents(source, EVERYTHING)) <= set(contents(gateway.etcd, EVERYTHING))


def test_etcd_port_is_a_part_of_a_dev_cluster_and_can_be_imported_from(new_cluster, shared):
    (port,) = free_ports(1)
    address = f"127.0.0.1:{port}"
    cluster = new_cluster(None, "--etcd-port", port)
    with Etcd(address) as source:
        import_and_compare(source, address, shared, 1000)
    cluster.kill("gateway")
    assert cluster.status()["parts"]["gateway"] == "down"
    assert "Connection refused" in shared.fails("import", address, "--overwrite")
    cluster.start("gateway")
    assert Etcdctl(address)("get", "out").split() == ["out"]


@pytest.mark.soak
def test_import_from_a_real_etcd(new_cluster, tmp_path, monkeypatch):
    cluster = new_cluster()
    with real_etcd(tmp_path) as url, Etcd(url.removeprefix("http://")) as source:
        import_and_compare(source, url, cluster, 120_000)
        etcdctl = Etcdctl(url)
        etcdctl("user", "add", "root", "--interactive=false", stdin="secret\n")
        etcdctl("auth", "enable")
        copy = ("import", url, "--overwrite", "--prefix", "out")
        assert "user name is empty" in cluster.fails(*copy)
        monkeypatch.setenv("ETCD_PASSWORD", "secret")
        assert b"Copied 1 keys" in cluster.run(*copy, "--user", "root").stdout
