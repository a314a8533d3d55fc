"""Where everything is in a cluster's directory."""

import re
from pathlib import Path

from stampede.errors import StampedeError


def replica_name(replica: int) -> str:
    return f"replica-{replica}"


class ClusterDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.spec = self.path / "cluster.json"
        self.dev_options = self.path / "dev.json"
        self.client_config = self.path / "client.json"
        self.client_key = self.path / "client.key"
        self.client_state = self.path / "client-state"
        self.controlplane = self.path / "controlplane"
        self.root_key = self.controlplane / "root.key"
        self.state = self.controlplane / "state.db"
        self.hosts = self.path / "hosts"
        self.logs = self.path / "logs"
        self.run = self.path / "run"  # Only what running processes need.
        self.network = self.run / "network.json"

    def require_cluster(self) -> None:
        if not self.spec.exists() and not self.dev_options.exists():
            raise StampedeError(f"there is no cluster in {self.path}: `dev up` makes one")

    def replica(self, replica: int) -> Path:
        return self.path / replica_name(replica)

    def data(self, replica: int) -> Path:
        return self.replica(replica) / "data"

    def credential(self, replica: int) -> Path:
        return self.hosts / f"{replica_name(replica)}.pem"

    def replica_config(self, replica: int) -> Path:
        return self.run / f"{replica_name(replica)}.json"

    def socket(self, part: str) -> Path:
        return self.run / f"{part}.sock"

    def log(self, part: str) -> Path:
        return self.logs / f"{part}.log"

    def belongings(self) -> list[Path]:
        """All that is tied to one cluster's keys. The control plane's state comes last."""
        replicas = [path for path in self.path.iterdir() if re.fullmatch(r"replica-\d+", path.name)]
        client = [self.client_config, self.client_key, self.client_state]
        return [*replicas, *client, self.hosts, self.state, self.controlplane]
