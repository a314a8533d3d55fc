"""The checker that judges the fault tests must reject what is wrong, and only that."""

import json

import pytest
from e2e.histories import check_history


def op(call, back, kind, outcome="committed", **fields):
    return {
        "kind": kind,
        "key": "k",
        "outcome": outcome,
        "call_ns": call,
        "return_ns": back,
    } | fields


PUT_A = op(0, 1, "put", value="a")
PUT_B = op(2, 3, "put", value="b", saw="a")
MAYBE_B = op(2, 3, "put", "undecided", value="b")

GOOD = {
    "a read during a write": [PUT_A, op(2, 9, "put", value="b", saw="a"), op(3, 4, "get", saw="a")],
    "an undecided write never lands": [PUT_A, MAYBE_B, op(4, 5, "get", saw="a")],
    "an undecided write lands late": [
        *(PUT_A, MAYBE_B),
        *(op(4, 5, "get", saw="a"), op(6, 7, "get", saw="b")),
    ],
    "an undecided delete lands": [PUT_A, op(2, 3, "del", "undecided"), op(4, 5, "get")],
    "keys are apart": [PUT_A, op(2, 3, "get", key="other")],
}
BAD = {
    "a stale read": [PUT_A, PUT_B, op(4, 5, "get", saw="a")],
    "a lost write": [PUT_A, op(2, 3, "get")],
    "a value that nobody wrote": [op(0, 1, "get", saw="a")],
    "a refused write lands": [op(0, 1, "put", "refused", value="a"), op(2, 3, "get", saw="a")],
    "a write lands twice": [
        *(PUT_A, MAYBE_B),
        *(op(4, 5, "put", value="c", saw="b"), op(6, 7, "get", saw="b")),
    ],
    "two swaps both win": [
        PUT_A,
        op(2, 5, "cas", expect="a", value="b", saw="a"),
        op(2, 5, "cas", expect="a", value="c", saw="a"),
    ],
}


def write(directory, operations):
    path = directory / "history.jsonl"
    path.write_text("".join(json.dumps(operation) + "\n" for operation in operations))
    return path


@pytest.mark.parametrize("name", GOOD)
def test_accepts(tmp_path, name):
    verdict = check_history(write(tmp_path, GOOD[name]))
    assert (verdict.returncode, verdict.stdout) == (0, "linearizable\n")


@pytest.mark.parametrize("name", BAD)
def test_rejects(tmp_path, name):
    picture = tmp_path / "history.html"
    verdict = check_history("-picture", picture, write(tmp_path, BAD[name]))
    assert (verdict.returncode, verdict.stdout) == (1, "not linearizable\n")
    assert picture.exists()


@pytest.mark.parametrize("operations", [[], [op(0, 1, "append")], [op(0, 1, "get", "fine")]])
def test_gives_no_verdict_on_an_empty_or_malformed_history(tmp_path, operations):
    verdict = check_history(write(tmp_path, operations))
    assert (verdict.returncode, verdict.stdout) == (2, "")
