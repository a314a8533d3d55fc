"""The small formats inside a cluster file. A check raises ValueError, with words for the user."""

import os
import re
from ipaddress import IPv4Address

from stampede.spec import PROTOCOLS

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def listen_address(text: str) -> str:
    ip, colon, port = text.strip().rpartition(":")
    if not colon:
        raise ValueError(f'{text!r} has no port; write it as "10.0.0.1:7000"')
    if not (re.fullmatch(r"[0-9]{1,5}", port) and 1 <= int(port) <= 65535):
        raise ValueError(f"{port!r} is not a port; use 1 to 65535")
    return f"{ip_address(ip)}:{int(port)}"


def address(text: str) -> str:
    checked = listen_address(text)
    if checked.startswith("0.0.0.0:"):
        raise ValueError("others cannot reach 0.0.0.0; give this host's own address")
    return checked


def ip_address(text: str) -> str:
    try:
        return str(IPv4Address(text))
    except ValueError:
        raise ValueError(
            f"{text!r} is not an IPv4 address; write four numbers, such as 10.0.0.1, and no name"
        ) from None


def mac(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}", text, re.IGNORECASE):
        raise ValueError(f'{text!r} is not a MAC address; write it as "02:00:00:00:00:01"')
    return text.lower().replace("-", ":")


def interface(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}", text):
        raise ValueError(f"{text!r} is not an interface's name; `ip link` lists them")
    return text


def switch_port(text: str) -> str:
    if not (re.fullmatch(r"[0-9]{1,3}", text) and int(text) < 512):
        raise ValueError(f'{text!r} is not a port of the switch; use its number, "0" to "511"')
    return text


def host_name(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,31}", text):
        raise ValueError(f"{text!r} is not a name; use up to 32 small letters, digits and dashes")
    if text.startswith("replica") or text in ("controlplane", "client", "gateway", "operator"):
        raise ValueError(f'{text!r} names another kind of part; use one such as "standby"')
    return text


def protocol_name(text: str) -> str:
    """Only a program of the user's own, which STAMPEDE_BIN names, can have one that we lack."""
    own = os.environ.get("STAMPEDE_BIN") and re.fullmatch(r"[a-z][a-z0-9-]{0,31}", text)
    if text not in PROTOCOLS and not own:
        raise ValueError(f"{text!r} is not one of {', '.join(PROTOCOLS)}")
    return text


def path(text: str) -> str:
    if not text or not text.isprintable() or text.startswith("~"):
        raise ValueError(f"{text!r} is not a path; write it in full, or from the host's bundle")
    return text


def whole_path(text: str) -> str:
    if not text.startswith("/"):
        raise ValueError(f"{text!r} is used on several machines; write it in full, from /")
    return path(text)


def digest(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text):
        raise ValueError("each is 64 hexadecimal digits; `oesign dump -e IMAGE` prints them")
    return text.lower()


def period(text: str) -> int | None:
    if text == "never":
        return None
    match = re.fullmatch(r"([1-9][0-9]{0,5}) ?([smhd])", text)
    if not match:
        raise ValueError(f'{text!r} is not a period; use one such as "30d", "12h" or "never"')
    return int(match[1]) * SECONDS[match[2]]
