"""Fixtures that start real clusters. A test that takes `backend` runs on every back end."""

from contextlib import ExitStack

import pytest
from e2e.cluster import BACKENDS, RDMA_BACKENDS, Cluster, why_unavailable

from stampede_topologies.soft_roce import has_soft_roce


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        chosen = metafunc.definition.get_closest_marker("backends")
        backends = list(chosen.args if chosen else BACKENDS)
        if has_soft_roce() and metafunc.definition.get_closest_marker("rdma"):
            backends += ["rdma-xdp", "rdma-none"]
        metafunc.parametrize("backend", backends)


def backend_options(backend):
    if reason := why_unavailable(backend):
        pytest.skip(reason)
    return (BACKENDS | RDMA_BACKENDS)[backend] if backend else ()


@pytest.fixture
def cluster_at():
    """Gives a cluster that is not up yet. However the test ends, it is taken down."""
    with ExitStack() as stack:

        def make(path):
            cluster = Cluster(path)
            stack.callback(take_down, cluster)
            return cluster

        yield make


def take_down(cluster):
    for log in sorted(cluster.directory.logs.glob("*.log")):  # Shown if the test has failed.
        print(f"--- {log}", *log.read_text(errors="replace").splitlines()[-15:], sep="\n")
    if cluster.directory.run.exists():
        cluster.down()


@pytest.fixture
def new_cluster(cluster_at, tmp_path_factory):
    """Starts a cluster on a back end, or on the default one, with more options of `dev up`."""

    def start(backend=None, *options):
        chosen = backend_options(backend)
        cluster = cluster_at(tmp_path_factory.mktemp("cluster"))
        cluster.up(*chosen, *options)
        return cluster

    return start


@pytest.fixture(scope="module")
def shared_clusters():
    clusters = {}
    yield clusters
    for cluster in clusters.values():
        take_down(cluster)


@pytest.fixture
def shared(shared_clusters, backend, tmp_path_factory):
    """One cluster for each back end, for all the tests of a file. They must leave it healthy."""
    options = backend_options(backend)
    if backend not in shared_clusters:
        shared_clusters[backend] = Cluster(tmp_path_factory.mktemp("shared"))
        shared_clusters[backend].up(*options)
    return shared_clusters[backend]
