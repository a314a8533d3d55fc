"""Runs a sequencer's host: its data path, and the agent that programs it for the control plane."""

import logging
import os
import select
import signal
import threading
import time
from pathlib import Path
from typing import NoReturn

from stampede import logs, metrics
from stampede.directory import AUTHORITY, CREDENTIAL
from stampede.link import VERSION
from stampede.link.channel import Channel, dial, tls_context
from stampede.programs import find_program
from stampede.sequencers import Sequencer, bmv2, connect, remote
from stampede.sequencers.interface import Status
from stampede.sequencers.p4_switch import P4Sequencer
from stampede.spec import SequencerSpec
from stampede.unix_socket import is_listening

SILENCE_SECONDS = 10  # The control plane speaks every second.
FIRST_REDIAL_SECONDS = 0.01
REDIAL_SECONDS = 0.2
REDIAL_AFTER_REFUSAL_SECONDS = 2

log = logging.getLogger(__name__)


def data_path_command(sequencer: SequencerSpec) -> list[str] | None:
    """To be run in the bundle. None if the data path is not ours to run."""
    if sequencer.kind == "tofino" or sequencer.shared:
        return None
    if sequencer.kind == "bmv2":
        return bmv2.command(Path(sequencer.endpoint), sequencer.interfaces)
    program = str(find_program("stampede-sequencer"))
    return [program, sequencer.kind, sequencer.endpoint, *sequencer.interfaces]


class Agent:
    def __init__(self, bundle: Path, sequencer: SequencerSpec, controlplane: str) -> None:
        self._bundle = bundle
        self._sequencer = sequencer
        self._controlplane = controlplane
        self._tls = tls_context(bundle / CREDENTIAL, bundle / AUTHORITY)
        self._said = ""
        self._driver_lock = threading.Lock()  # Metrics are served from other threads.

    def fork(self) -> None:
        """Runs as a child of this process, which can then become the data path.

        So signals to the sequencer reach the data path itself. Each ends when the other does.
        """
        parent = os.pidfd_open(os.getpid())
        if os.fork() != 0:
            os.close(parent)
            return
        try:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
            while not is_listening(self._bundle / self._sequencer.endpoint):
                time.sleep(0.01)
            self.run()
        except Exception as error:
            log.exception("the agent failed: %s", error)
            signal.pidfd_send_signal(parent, signal.SIGKILL)
        finally:
            os._exit(1)

    def run(self) -> NoReturn:
        sequencer = self._sequencer
        logs.start(sequencer.name)
        local = sequencer.kind != "tofino"
        endpoint = self._bundle / sequencer.endpoint if local else sequencer.endpoint
        driver = connect(sequencer.kind, endpoint)
        if sequencer.stations and isinstance(driver, P4Sequencer):
            driver.forward(sequencer.stations)
        metrics.serve_sequencer(sequencer.metrics, lambda: self._status(driver))
        pause = FIRST_REDIAL_SECONDS
        while True:
            try:
                with dial(self._controlplane, self._bundle, self._tls) as channel:
                    self._serve(channel, driver)
                time.sleep(REDIAL_AFTER_REFUSAL_SECONDS)
            except OSError as error:
                self._say(f"waiting for the control plane: {error.strerror or error}")
                time.sleep(pause)
                pause = min(1.2 * pause, REDIAL_SECONDS)

    def _serve(self, channel: Channel, driver: Sequencer) -> None:
        """Returns only if it is refused."""
        channel.send({"op": "link", "version": VERSION})
        if refusal := channel.receive(SILENCE_SECONDS).get("error"):
            self._say(f"the control plane refuses the link: {refusal}")
            return
        self._say("connected to the control plane")
        while True:
            request = channel.read_line(SILENCE_SECONDS)
            with self._driver_lock:
                answer = remote.answer(driver, request)
            channel.write_line(answer)

    def _status(self, driver: Sequencer) -> Status:
        with self._driver_lock:
            return driver.status()

    def _say(self, news: str) -> None:
        if news != self._said:
            self._said = news
            log.info("%s", news)


def _exit_with(pidfd: int) -> None:
    select.select([pidfd], [], [])
    os._exit(0)
