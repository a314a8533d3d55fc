"""Runs stampede-client on the cluster's client host."""

from stampede.dev.namespaces import enter
from stampede.directory import ClusterDirectory
from stampede.programs import find_program


def client_command(directory: ClusterDirectory) -> list[str]:
    program = str(find_program("stampede-client"))
    return [*enter(directory, "client"), program, "--config", str(directory.client_config)]
