"""stampede-control: all of the `stampede` command but put, get and del, which are native."""

import importlib
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

import click

from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError

# The module of each command, imported only when it is used, so that each starts quickly.
# "A B" is the subcommand B of the group A.
COMMANDS = {
    "dev": "dev",
    "init": "init",
    "reconfigure": "init",
    "controlplane": "hosts",
    "replica": "hosts",
    "sequencer": "hosts",
    "explain": "explain",
    "status": "status",
    "doctor": "doctor",
    "bench": "bench",
    "backup": "backup",
    "restore": "backup",
    "keys": "keys",
    "clients": "clients",
    "members": "members",
    "leader": "views",
    "sequencer switch": "views",
    "upgrade": "upgrade",
    "audit": "audit",
    "controlplane backup": "recovery",
    "controlplane restore": "recovery",
    "gateway": "gateway",
    "import": "gateway",
}
NATIVE_COMMANDS = {
    "put": "Store VALUE under KEY.",
    "get": "Print the value of KEY.",
    "del": "Delete KEY, if it exists.",
}
SYSTEM_DIRECTORIES = ("/usr/local/sbin", "/usr/sbin", "/sbin")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules(ctx))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (module := self._modules(ctx).get(cmd_name)) is None:
            return None
        members = vars(importlib.import_module(f"{__name__}.{module}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if not ctx.parent:
            with formatter.section("Keys"):
                formatter.write_dl(list(NATIVE_COMMANDS.items()))
        super().format_commands(ctx, formatter)

    def _modules(self, ctx: click.Context) -> dict[str, str]:
        paths = ((*path.rpartition(" "), module) for path, module in COMMANDS.items())
        own = self.name if ctx.parent else ""
        return {name: module for group, _, name, module in paths if group == own}


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--dir",
    "path",
    envvar="STAMPEDE_DIR",
    show_envvar=True,
    metavar="DIRECTORY",
    help="The cluster's directory, or one bundle from it.",
)
@click.version_option(package_name="stampede", prog_name="stampede")
def stampede(path: str | None) -> None:
    """Replicates a key-value store over untrusted hosts, in one round trip."""


def named_directory() -> ClusterDirectory:
    path = click.get_current_context().find_root().params["path"]
    if not path:
        raise click.UsageError("name the cluster's directory with --dir or STAMPEDE_DIR")
    directory = ClusterDirectory(Path(path))
    directory.require_own_user()
    return directory


def cluster_directory() -> ClusterDirectory:
    directory = named_directory()
    directory.require_cluster()
    return directory


def fail(cause: str, status: int = 1) -> NoReturn:
    click.echo(f"stampede: {' '.join(cause.splitlines())}", err=True)
    sys.exit(status)


def hand_over(command: list[str]) -> NoReturn:
    """Becomes `command`, which gets our terminal and gives our exit status."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    try:
        os.execvp(command[0], command)
    except OSError as error:
        fail(f"cannot run {command[0]}: {error.strerror}")


def main() -> None:
    # `su` without a login shell leaves out the directories that hold ip and ethtool.
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), *SYSTEM_DIRECTORIES])
    try:
        stampede(prog_name="stampede", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        fail(error.format_message(), error.exit_code)
    except click.Abort:
        fail("interrupted", 128 + signal.SIGINT)
    except StampedeError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
