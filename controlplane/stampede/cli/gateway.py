"""`stampede gateway` and `stampede import`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import click

from stampede import metrics
from stampede.cli import hand_over, named_directory
from stampede.dev.namespaces import namespace_path
from stampede.programs import find_program

TLS_OPTIONS = ("cert", "key", "ca")
PASSWORD_VARIABLE = "ETCD_PASSWORD"


def _file(name: str, help: str) -> Callable[[Any], Any]:
    return click.option(name, type=click.Path(exists=True, dir_okay=False), help=help)


def _become(action: str, options: dict[str, Any]) -> NoReturn:
    directory = named_directory()
    if not directory.client_config.exists():
        directory.require_cluster()
    options["config"] = directory.client_config
    options["network"] = namespace_path(directory, "client")
    words = (f"{name}={it}" for name, it in options.items() if it is not None and it is not False)
    hand_over([str(find_program("stampede-gateway")), action, *words])


@click.command()
@click.option(
    "--socket",
    type=click.Path(resolve_path=True, path_type=Path),
    help="A Unix socket for this user alone. Without --listen, it is DIRECTORY/etcd.sock.",
)
@click.option("--listen", metavar="HOST:PORT", help="Serve TCP, with mutual TLS.")
@_file("--cert", "The gateway's certificate chain.")
@_file("--key", "Its private key.")
@_file("--ca", "The authority whose clients may read and write every key.")
@click.option(
    "--plain",
    is_flag=True,
    help="No TLS, on loopback only. Every user of this machine can then read and write every key.",
)
@click.option("--advertise", metavar="URL", help="What the member list tells clients to use.")
@click.option(
    "--progress-seconds",
    type=click.IntRange(1, 86400),
    metavar="S",
    help="Between progress notices to idle watches. 600 unless told.",
)
@click.option(
    "--buffer-mib",
    type=click.IntRange(16, 1 << 12),
    metavar="MIB",
    help="For requests and responses. One response may take half. 512 unless told.",
)
@click.option(
    "--metrics",
    metavar="[IP:]PORT",
    help="Serve Prometheus metrics to anyone who can connect there. A bare port is on loopback.",
)
def gateway(**options: Any) -> None:
    """Serve etcd's v3 API, until interrupted.

    The gateway sees keys and values in the clear: run it beside the application, never on a
    replica's host. DIRECTORY needs only client.json and client.key.
    """
    tls = any(options[name] for name in TLS_OPTIONS)
    if options["listen"] is None and (tls or options["plain"]):
        raise click.UsageError("--plain, --cert, --key and --ca are for TCP: add --listen")
    if tls and options["plain"]:
        raise click.UsageError("--plain has no use for --cert, --key or --ca")
    if not options["listen"] and not options["socket"]:
        options["socket"] = named_directory().path / "etcd.sock"
    options["status_socket"] = metrics.serve_gateway(options.pop("metrics"))
    _become("serve", options)


@click.command("import")
@click.argument("url")
@click.option("--prefix", help="Copy only the keys that start with this.")
@click.option("--overwrite", is_flag=True, help="Go ahead although the cluster has such keys.")
@_file("--ca", "The authority that signed etcd's certificate.")
@_file("--cert", "A client certificate for etcd.")
@_file("--key", "Its private key.")
@click.option("--user", help=f"Log in to etcd. The password is asked for, or ${PASSWORD_VARIABLE}.")
def import_(**options: Any) -> None:
    """Copy the keys and leases of the running etcd at URL into the cluster.

    They are read at one revision of etcd, and get new revisions here.
    """
    if bool(options["cert"]) != bool(options["key"]):
        raise click.UsageError("--cert and --key go together")
    if options["user"] and PASSWORD_VARIABLE not in os.environ:
        os.environ[PASSWORD_VARIABLE] = click.prompt("Password", hide_input=True, err=True)
    _become("import", options)
