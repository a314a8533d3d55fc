"""An unmodified kube-apiserver keeps its objects in Stampede."""

import http.client
import json
import secrets
import shutil
import ssl
from contextlib import closing, contextmanager

import pytest
from e2e.cluster import eventually
from e2e.etcd.certificates import issue
from e2e.etcd.servers import free_ports, gateway_of, running

MAPS = "/api/v1/namespaces/default/configmaps"


class Api:
    def __init__(self, port, authority, token):
        self._port = port
        self._tls = ssl.create_default_context(cafile=authority)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    @contextmanager
    def open(self, method, path, body=None):
        link = http.client.HTTPSConnection("127.0.0.1", self._port, timeout=90, context=self._tls)
        with closing(link):
            link.request(method, path, body and json.dumps(body), self._headers)
            yield link.getresponse()

    def __call__(self, method, path, body=None):
        with self.open(method, path, body) as response:
            answer = json.load(response)
            assert response.status < 300, answer
            return answer

    def has(self, path):
        try:
            with self.open("GET", path) as response:
                return response.status == 200
        except OSError:
            return False

    def pages(self, limit):
        token = ""
        while token is not None:
            page = self("GET", f"{MAPS}?limit={limit}&continue={token}")
            yield [item["metadata"]["name"] for item in page["items"]]
            token = page["metadata"].get("continue")


@contextmanager
def api_server(directory, etcd_url, *options):
    (port,) = free_ports(1)
    token = secrets.token_hex(16)
    (directory / "tokens").write_text(f"{token},admin,1,system:masters\n")
    authority = issue(directory, "authority")
    certificate, key = issue(directory, "server", authority)
    command = [
        "kube-apiserver",
        f"--etcd-servers={etcd_url}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",  # It would not accept a loopback address.
        f"--secure-port={port}",
        f"--tls-cert-file={certificate}",
        f"--tls-private-key-file={key}",
        f"--token-auth-file={directory}/tokens",
        "--authorization-mode=RBAC",
        "--service-cluster-ip-range=192.0.2.0/24",
        "--service-account-issuer=https://127.0.0.1",
        f"--service-account-key-file={certificate}",
        f"--service-account-signing-key-file={key}",
        *options,
    ]
    with running(command, cwd=directory) as process:
        api = Api(port, authority[0], token)

        def ready():
            assert process.poll() is None, "kube-apiserver has exited"
            return api.has("/readyz") and api.has("/api/v1/namespaces/default")

        eventually(ready, seconds=300)
        yield api


@pytest.mark.soak
@pytest.mark.skipif(not shutil.which("kube-apiserver"), reason="kube-apiserver is not installed")
@pytest.mark.parametrize("watch_cache", ["true", "false"])
def test_it_serves_through_a_leader_kill(new_cluster, tmp_path, watch_cache):
    cluster = new_cluster()
    names = [f"map-{i:02}" for i in range(50)]
    with (
        gateway_of(cluster) as gateway,
        api_server(tmp_path, gateway.url, f"--watch-cache={watch_cache}") as api,
    ):
        version = api("GET", MAPS)["metadata"]["resourceVersion"]
        with api.open("GET", f"{MAPS}?watch=1&resourceVersion={version}") as watch:
            for name in names:
                if name == names[25]:
                    cluster.kill(cluster.leader())
                api("POST", MAPS, {"metadata": {"name": name}, "data": {"of": name}})
            assert list(api.pages(20)) == [names[:20], names[20:40], names[40:]]
            for name in names:
                api("DELETE", f"{MAPS}/{name}")
            events = [json.loads(watch.readline()) for _ in range(2 * len(names))]
        heard = [(event["type"], event["object"]["data"]["of"]) for event in events]
        assert heard == [(kind, name) for kind in ("ADDED", "DELETED") for name in names]
        assert list(api.pages(20)) == [[]]
        assert api.has("/readyz")
