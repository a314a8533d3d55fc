"""Where everything is in a cluster's directory, or in one bundle that was copied out of it."""

import os
import re
from pathlib import Path

from stampede.errors import StampedeError

SPEC = "cluster.json"
AUTHORITY = "authority.pem"
CREDENTIAL = "host.pem"
REPLICA_CONFIG = "replica.json"
HOST_CONFIG = "host.json"
CLIENT_CONFIG = "client.json"
CLIENT_KEY = "client.key"
CLIENT_STATE = "client-state"


def replica_name(replica: int) -> str:
    return f"replica-{replica}"


class ClusterDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        is_bundle = (self.path / SPEC).exists() and not (self.path / "controlplane").is_dir()
        self.controlplane = self.path if is_bundle else self.path / "controlplane"
        self.spec = self.controlplane / SPEC
        self.root_key = self.controlplane / "root.key"
        self.state = self.controlplane / "state.db"
        self.authority = self.controlplane / AUTHORITY
        self.server_credential = self.controlplane / "server.pem"
        self.operator_credential = self.controlplane / "operator.pem"
        self.hosts = self.path / "hosts"
        self.clients = self.path / "clients"
        # The rest is a dev cluster's alone.
        self.dev_options = self.path / "dev.json"
        self.cluster_file = self.path / "cluster.toml"
        self.logs = self.path / "logs"
        self.run = self.path / "run"  # Only what running processes need.
        self.network = self.run / "network.json"
        self.client_network = self.run / "client-network.json"

    @property
    def is_dev(self) -> bool:
        """Made by `dev up`, which is more than a cluster file's `dev = true`."""
        return self.dev_options.exists()

    @property
    def issuer(self) -> "ClusterDirectory":
        """The cluster under whose clients/ this bundle lies, or else itself."""
        parent = self.path.resolve().parent
        return ClusterDirectory(parent.parent) if parent.name == "clients" else self

    def require_own_user(self) -> None:
        """What root wrote here could not be read by a control plane that runs as another user."""
        if self.is_dev or not self.state.exists() or self.state.stat().st_uid == os.geteuid():
            return
        try:
            owner = self.state.owner()
        except KeyError:
            raise StampedeError(f"{self.state} belongs to no user here: `chown -R` it") from None
        raise StampedeError(f"{self.path} belongs to {owner}: use `runuser -u {owner} --`")

    def require_cluster(self) -> None:
        if not any(path.exists() for path in (self.spec, self.dev_options, self.client_config)):
            raise StampedeError(
                f"there is no cluster in {self.path}: `dev up` makes one, and so does `init`"
            )

    @property
    def client(self) -> Path:
        """The client's bundle. A dev cluster's directory is its own."""
        here = self.is_dev or (self.path / CLIENT_CONFIG).exists()
        return self.path if here else self.path / "client"

    @property
    def client_config(self) -> Path:
        return self.client / CLIENT_CONFIG

    @property
    def client_key(self) -> Path:
        return self.client / CLIENT_KEY

    @property
    def client_state(self) -> Path:
        return self.client / CLIENT_STATE

    @property
    def link_socket(self) -> Path:
        """Where the control plane listens on its own machine."""
        return self.socket("controlplane") if self.is_dev else self.controlplane / "link.sock"

    def bundle(self, host: str) -> Path:
        return self.hosts / host

    def credential(self, replica: int) -> Path:
        return self.bundle(replica_name(replica)) / CREDENTIAL

    def replica_config(self, replica: int) -> Path:
        return self.bundle(replica_name(replica)) / REPLICA_CONFIG

    def replica(self, replica: int) -> Path:
        return self.path / replica_name(replica)

    def data(self, replica: int) -> Path:
        """In a dev cluster. In any other, where a disk waits to be copied out with its bundle."""
        home = self.replica(replica) if self.is_dev else self.bundle(replica_name(replica))
        return home / "data"

    def socket(self, part: str) -> Path:
        return self.run / f"{part}.sock"

    def log(self, part: str) -> Path:
        return self.logs / f"{part}.log"

    def belongings(self) -> list[Path]:
        """All that is tied to one cluster's keys. The control plane's state comes last."""
        replicas = [path for path in self.path.iterdir() if re.fullmatch(r"replica-\d+", path.name)]
        client = [self.client_config, self.client_key, self.client_state, self.clients]
        return [*replicas, *client, self.hosts, self.state, self.controlplane]
