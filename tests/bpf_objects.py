"""The BPF programs, maps and links that a process holds."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path


def bpf_objects_of(pid):
    held = ""
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):  # Such as a control connection that has just ended.
            held += path.read_text()
    return set(re.findall(r"^(prog|map|link)_id:\s+(\d+)", held, re.MULTILINE))


def bpf_object_exists(kind, id):
    show = subprocess.run(["bpftool", kind, "show", "id", id], capture_output=True, check=False)
    return show.returncode == 0
