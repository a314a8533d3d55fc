"""Sends junk to a test cluster's group for a second: `junk_sender.py CLIENT_JSON`.

Most of it has a good header, so the sequencer gives it numbers that no replica can use.
"""

import json
import random
import socket
import struct
import sys
import time
from pathlib import Path

BURSTS = 100
BURST_PACKETS = 50

config = json.loads(Path(sys.argv[1]).read_text())
host, port = config["group_address"].split(":")
unstamped = struct.pack(">HBBI16x", 0x5354, 1, 1, config["group"])
generator = random.Random(1)
with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
    for number in range(BURSTS * BURST_PACKETS):
        junk = generator.randbytes(generator.randrange(1400))
        sender.sendto(junk if number % 10 == 0 else unstamped + junk, (host, int(port)))
        if number % BURST_PACKETS == 0:
            time.sleep(1 / BURSTS)
