"""Seeded requests for the differential test: few keys, every option, and some mistakes."""

import random

# No more than 12, for past that etcd's sort leaves ties in no fixed order.
KEYS = [b"\0", b"a", b"a\0", b"aa", b"ab", b"b", b"b/1", b"b/2", b"c", b"d", b"\xff", b"\xff\xff"]
VALUES = [b"", b"0", b"1", b"22", b"\xff\0", b"x" * 3000]
LEASES = [1, 2, 3, -4]
OPERANDS = ["version", "create_revision", "mod_revision", "value", "lease"]
FILTERS = ["min_mod_revision", "max_mod_revision", "min_create_revision", "max_create_revision"]
LONG_TTL = 5000


class RandomRequests:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.revision = 1  # The caller keeps these two current.
        self.compacted = 0

    def chance(self, share):
        return self.random.random() < share

    def maybe(self, share, **fields):
        return {name: value for name, value in fields.items() if self.chance(share)}

    def key(self):
        return b"" if self.chance(0.005) else self.random.choice(KEYS)

    def span(self):
        return {"key": self.key(), "range_end": self.random.choice([b"", b"", b"\0", self.key()])}

    def some_revision(self):
        recent = self.revision - self.random.randrange(-2, 25)
        return self.random.choice([recent] * 5 + [self.compacted, self.compacted - 1, -1])

    def range(self):
        choice = self.random.choice
        return {
            **self.span(),
            **self.maybe(0.4, limit=choice([-1, 1, 1, 2, 3, 5, 2**63 - 1])),
            **self.maybe(0.3, revision=self.some_revision(), serializable=True),
            **self.maybe(0.4, sort_order=choice([1, 2]), sort_target=choice([1, 2, 3, 4])),
            **self.maybe(0.003, sort_order=choice([-1, 3, 256]), sort_target=5),
            **self.maybe(0.15, keys_only=True, count_only=True),
            **self.maybe(0.08, **{name: self.some_revision() for name in FILTERS}),
        }

    def put(self):
        return {
            "key": self.key(),
            **self.maybe(0.8, value=self.random.choice(VALUES)),
            **self.maybe(0.2, lease=self.random.choice(LEASES)),
            **self.maybe(0.5, prev_kv=True),
            **self.maybe(0.05, ignore_value=True, ignore_lease=True),
        }

    def delete(self):
        span = self.span() if self.chance(0.4) else {"key": self.key()}
        return span | self.maybe(0.5, prev_kv=True)

    def compare(self):
        choice = self.random.choice
        target = self.random.randrange(len(OPERANDS))
        operand = choice(OPERANDS) if self.chance(0.05) else OPERANDS[target]
        choices = {"value": VALUES, "lease": [0, *LEASES], "version": [0, 1, 2, 3]}
        value = choice(choices.get(operand, [0, self.some_revision()]))
        return {**self.span(), "target": target, "result": choice([0, 1, 2, 3]), operand: value}

    def step(self, depth):
        if self.chance(0.002):
            return {}
        kind = self.random.choice(["range", "range", "put", "put", "delete", "txn"])
        return {kind: self.txn(depth + 1) if kind == "txn" else getattr(self, kind)()}

    def txn(self, depth=0):
        def count():
            return self.random.randrange(max(4 - depth, 1))

        txn = {
            "compare": [self.compare() for _ in range(count() // 2 + self.chance(0.5))],
            "success": [self.step(depth) for _ in range(count())],
            "failure": [self.step(depth) for _ in range(count())],
        }
        if self.chance(0.01):
            txn["success"] += [{"range": {"key": b"a"}}] * self.random.randrange(120, 130)
        return txn

    def watch(self):
        return {
            **self.span(),
            **self.maybe(0.3, start_revision=self.some_revision()),
            **self.maybe(0.5, prev_kv=True, fragment=True),
            **self.maybe(0.3, filters=self.random.choice([[0], [1], [0, 1], [7]])),
            **self.maybe(0.2, watch_id=self.random.randrange(1, 30)),
        }

    def call(self):
        """The name of a method, and the fields of a request."""
        lease = {"id": self.random.choice(LEASES)}
        ttl = 9_000_000_001 if self.chance(0.1) else LONG_TTL + self.random.randrange(9)
        weighted = [
            (20, "Range", self.range),
            (3, "RangeStream", self.stream_range),
            (25, "Put", self.put),
            (6, "DeleteRange", self.delete),
            (30, "Txn", self.txn),
            (1, "Compact", lambda: {"revision": self.some_revision(), "physical": True}),
            (4, "LeaseGrant", lambda: lease | {"ttl": ttl}),
            (2, "LeaseRevoke", lambda: lease),
            (1, "LeaseKeepAlive", lambda: lease),
            (2, "LeaseTimeToLive", lambda: lease | self.maybe(0.7, keys=True)),
            (1, "LeaseLeases", dict),
        ]
        ((_, name, fields),) = self.random.choices(weighted, [each[0] for each in weighted])
        return name, fields()

    def stream_range(self):
        """etcd would sort each chunk by itself, and stop early on a limit below zero."""
        fields = self.range()
        if "sort_order" not in fields:
            fields.pop("sort_target", None)
        return fields | {"limit": max(fields.get("limit", 0), 0)}
