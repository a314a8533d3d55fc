"""The log of a long-running part: one JSON object a line, as host/log/log.h writes for C++."""

import json
import logging
import sys
from datetime import UTC, datetime

_STANDARD_ATTRIBUTES = set(vars(logging.makeLogRecord({})))


class JsonLines(logging.Formatter):
    """Numbers and text in a call's `extra` become fields. Bytes, which may be keys, never do."""

    def __init__(self, part: str) -> None:
        super().__init__()
        self._part = part

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line: dict[str, object] = {
            "time": time.replace("+00:00", "Z"),
            "level": "error" if record.levelno >= logging.ERROR else record.levelname.lower(),
            "part": self._part,
            "message": record.getMessage(),
        }
        for name, value in vars(record).items():
            if name not in _STANDARD_ATTRIBUTES and isinstance(value, int | float | str):
                line.setdefault(name, value)
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, separators=(",", ":"))


def start(part: str) -> None:
    """Sends this process's log, warnings and uncaught exceptions to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(part))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: logging.critical("%r", error, exc_info=error)


def message_of(line: str) -> str:
    """What a line of a part's output says. A command that fails to start prints plain text."""
    try:
        return str(json.loads(line)["message"])
    except (ValueError, TypeError, KeyError):
        return line
