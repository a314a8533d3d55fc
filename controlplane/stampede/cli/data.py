"""`stampede put`, `get` and `del`."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import IO

import click

from stampede.cli import cluster_directory, fail
from stampede.cli.client import client_command, timeout_option
from stampede.directory import ClusterDirectory

# The exit statuses of stampede-client that may have a cause in the cluster.
NOT_DONE = 3
UNDECIDED = 4
ROLLED_BACK = 5


# A value may start with a dash, and must not be searched for a short option such as -h.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("key")
@click.argument("value", required=False)
@timeout_option
def put(key: str, value: str | None, timeout: float) -> None:
    """Store VALUE under KEY.

    Without VALUE it is read from standard input, where it may hold any bytes and other users of
    this machine cannot see it.
    """
    for operand in (key, value or ""):
        if re.match("--[a-z]", operand) and "--" not in sys.argv:
            raise click.NoSuchOption(operand)
    run_client(["put"], key, timeout, value)


@click.command()
@click.argument("key")
@click.option("--prefix", is_flag=True, help="Print each key that starts with KEY, and its value.")
@click.option("--keys-only", is_flag=True, help="With --prefix, leave the values out.")
@timeout_option
def get(key: str, prefix: bool, keys_only: bool, timeout: float) -> None:
    """Print the value of KEY."""
    run_client(["get", *["--prefix"] * prefix, *["--keys-only"] * keys_only], key, timeout)


@click.command("del")
@click.argument("key")
@click.option("--prefix", is_flag=True, help="Delete every key that starts with KEY.")
@timeout_option
def delete(key: str, prefix: bool, timeout: float) -> None:
    """Delete KEY, if it exists."""
    run_client(["del", *["--prefix"] * prefix], key, timeout)


def run_client(words: Sequence[str], key: str, timeout: float, value: str | None = None) -> None:
    """The key and the value go by descriptor: anyone can read a process's arguments."""
    directory = cluster_directory()
    command = [*client_command(directory), "--timeout", str(timeout), *words]
    with _in_memory(key) as key_file, _in_memory(value or "") as value_file:
        client = subprocess.run(
            [*command, "--key-fd", str(key_file.fileno())],
            stdin=None if value is None else value_file,
            stderr=subprocess.PIPE,
            pass_fds=[key_file.fileno()],
            check=False,
        )
    if client.returncode == -signal.SIGPIPE:
        sys.exit(128 + signal.SIGPIPE)
    if client.returncode != 0:
        said = client.stderr.decode(errors="replace").strip().removeprefix("stampede: ")
        _explain(directory, client.returncode, said or f"the client ended with {client.returncode}")


def _explain(directory: ClusterDirectory, code: int, said: str) -> None:
    """A client sees only silence from a cluster that does not serve. The replicas know why."""
    if code in (NOT_DONE, UNDECIDED):
        from stampede.survey import status_if_known

        status = status_if_known(directory)
        if status and (outage := status.outage()):
            fate = "; it is undecided whether the write took effect" * (code == UNDECIDED)
            fail(outage + fate, ROLLED_BACK if status.rolled_back else code)
    fail(said, code if code > 0 else UNDECIDED)


def _in_memory(text: str) -> IO[bytes]:
    file = os.fdopen(os.memfd_create("operand"), "w+b", buffering=0)
    file.write(os.fsencode(text))
    file.seek(0)
    return file
