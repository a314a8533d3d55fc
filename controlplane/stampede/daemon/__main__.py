"""Runs the control plane of the cluster in the directory given: `python -m stampede.daemon DIR`."""

import fcntl
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from stampede import replicas
from stampede.daemon.epochs import SequencerWatch
from stampede.daemon.provisioning import Provisioner
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.sequencers import connect
from stampede.spec import ClusterSpec, load_spec
from stampede.state import State
from stampede.witness import record_witness

SEQUENCER_POLL_SECONDS = 0.1
WITNESS_POLL_SECONDS = 0.25

log = logging.getLogger(__name__)


def repeat(task: Callable[[], None], seconds: float) -> None:
    """Outlasts failures such as a full disk, and logs each only when it first appears."""
    last = None
    while True:
        try:
            task()
            last = None
        except StampedeError as error:
            if str(error) != last:
                log.error("%s", last := str(error))
        time.sleep(seconds)


def watch_sequencers(directory: ClusterDirectory, spec: ClusterSpec) -> None:
    drivers = {each.name: connect(each.kind, each.endpoint) for each in spec.sequencers}
    with State(directory) as state:
        repeat(SequencerWatch(spec, state, drivers).check, SEQUENCER_POLL_SECONDS)


def watch_commits(directory: ClusterDirectory, spec: ClusterSpec) -> None:
    ids = [replica.id for replica in spec.replicas]
    with State(directory) as state:

        def record() -> None:
            record_witness(state, replicas.poll(directory, ids, WITNESS_POLL_SECONDS).values())

        repeat(record, WITNESS_POLL_SECONDS)


def serve(directory: ClusterDirectory) -> None:
    spec = load_spec(directory)
    try:
        fcntl.flock(os.open(directory.controlplane, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise StampedeError("this cluster's control plane is running already") from None
    provisioner = Provisioner(directory, spec)
    for watch in [watch_commits] + [watch_sequencers] * bool(spec.sequencers):
        threading.Thread(target=watch, args=(directory, spec), daemon=True).start()
    log.info("serving group %d", spec.group)
    provisioner.serve_forever()


def stop_on_crash(crash: threading.ExceptHookArgs) -> None:
    """A control plane that has lost one of its duties must not look alive."""
    log.critical("%s", crash.exc_value, exc_info=crash.exc_value)
    os._exit(1)


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    threading.excepthook = stop_on_crash
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        serve(ClusterDirectory(Path(sys.argv[1])))
    except (StampedeError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
