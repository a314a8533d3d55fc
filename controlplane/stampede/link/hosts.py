"""The hosts that have dialled in. Each has a thread of its own, so a slow one delays no other."""

import queue
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field

from stampede.link.channel import Channel

MAX_ANSWER_BYTES = 1 << 16
MAX_WAITING_QUESTIONS = 256
CHECK_SECONDS = 1.0
# Just after a start, a host that is missing is most likely about to dial again.
GRACE_SECONDS = 3.0


@dataclass(frozen=True)
class _Question:
    line: bytes
    deadline: float
    limit: int
    answer: Future[bytes | None] = field(default_factory=Future)


@dataclass(frozen=True)
class _Link:
    channel: Channel
    questions: queue.Queue[_Question] = field(
        default_factory=lambda: queue.Queue(MAX_WAITING_QUESTIONS)
    )


class LinkedHosts:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._changed = threading.Condition()
        self._grace_ends = time.monotonic() + GRACE_SECONDS

    def connected(self) -> set[str]:
        with self._changed:
            return set(self._links)

    def ask(
        self, names: Iterable[str], request: str, seconds: float, limit: int = MAX_ANSWER_BYTES
    ) -> dict[str, bytes]:
        """The answers that come in time. A request that is not answered may still have effect."""
        if "\n" in request:
            raise ValueError("a request is one line")
        deadline = time.monotonic() + seconds
        missing, asked = set(names), {}
        with self._changed:
            while True:
                for name in missing & self._links.keys():
                    missing.remove(name)
                    question = _Question(request.encode(), deadline, limit)
                    with suppress(queue.Full):
                        self._links[name].questions.put_nowait(question)
                        asked[name] = question.answer
                patience = min(deadline, self._grace_ends) - time.monotonic()
                if not missing or patience <= 0:
                    break
                self._changed.wait(patience)
        done, _ = wait(asked.values(), max(deadline - time.monotonic(), 0))
        answers = {name: answer.result() for name, answer in asked.items() if answer in done}
        return {name: answer for name, answer in answers.items() if answer is not None}

    def hang_up(self, name: str) -> None:
        with self._changed:
            if link := self._links.get(name):
                link.channel.hang_up()

    def carry(self, name: str, channel: Channel, check: Callable[[], None]) -> None:
        """Puts questions to a host until its link fails, a newer one comes, or `check` raises."""
        link = _Link(channel)
        with self._changed:
            self.hang_up(name)
            self._links[name] = link
            self._changed.notify_all()
        try:
            while True:
                _carry_for_a_while(link)
                check()
        finally:
            with self._changed:
                if self._links.get(name) is link:
                    del self._links[name]
            while not link.questions.empty():
                link.questions.get().answer.set_result(None)


def _carry_for_a_while(link: _Link) -> None:
    until = time.monotonic() + CHECK_SECONDS
    _put(link.channel, _Question(b"ping", until, MAX_ANSWER_BYTES))  # A host leaves a silent link.
    with suppress(queue.Empty):
        while (left := until - time.monotonic()) > 0:
            _put(link.channel, link.questions.get(timeout=left))


def _put(channel: Channel, question: _Question) -> None:
    answer = None
    try:
        if time.monotonic() < question.deadline:
            channel.limit = question.limit
            channel.write_line(question.line)
            answer = channel.read_line()
    finally:
        question.answer.set_result(answer)
