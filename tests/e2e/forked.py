"""Runs stampede-control in a fork of this process, as an emulator is slow to start Python."""

import importlib
import os
import subprocess
import sys
import tempfile
import traceback
from contextlib import ExitStack

from stampede.cli import main

WARMED = ("cli.client", "cli.dev", "cli.status", "dev.up", "attestation")


def run_forked(argv, stdin):
    for module in WARMED:
        importlib.import_module(f"stampede.{module}")
    with ExitStack() as stack:
        streams = [stack.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in range(3)]
        os.pwrite(streams[0].fileno(), stdin, 0)
        if (child := os.fork()) == 0:
            os._exit(_become_command(argv, streams))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        for stream in streams:
            stream.seek(0)
        return subprocess.CompletedProcess(argv, status, streams[1].read(), streams[2].read())


def _become_command(argv, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
    sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__
    sys.argv = list(map(os.fsdecode, argv))
    try:
        main()
        return 0
    except SystemExit as end:
        return end.code
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
