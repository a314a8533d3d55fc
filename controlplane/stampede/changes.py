"""What the owner may ask for. Each function gives the new decisions, or refuses with the reason."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import msgspec

from stampede.decisions import (
    MAX_CLIENTS,
    MAX_MEMBERS,
    Client,
    Decisions,
    Member,
    Roster,
    Upgrade,
)
from stampede.directory import replica_name
from stampede.errors import StampedeError
from stampede.governance import LIMITED, MAX_MEMO_BYTES, Permission, check_grants
from stampede.spec import MAX_BOUND, MAX_REPLICAS, Replication, crash_bound

MAX_CLIENTS_BYTES = MAX_MEMO_BYTES * 3 // 4  # Every other decision must always fit beside them.


def names(replicas: Collection[int]) -> str:
    return ", ".join(map(replica_name, sorted(replicas)))


def owe_rotation(decisions: Decisions, why: str) -> Decisions:
    """One that is under way does not count: its keys may have been handed out already."""
    return replace(decisions, keys=replace(decisions.keys, owed=why))


def check_client_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise StampedeError(
            f"{name[:70]!r} cannot name a client: use up to 64 letters, digits, '.', '_' and '-'"
        )


def issue_client(
    decisions: Decisions, name: str, permissions: tuple[Permission, ...] | None, now: float
) -> Decisions:
    check_client_name(name)
    if any(client.name == name for client in decisions.clients):
        raise StampedeError(f"a client is named {name} already: `clients export` gives its bundle")
    if len(decisions.clients) + 1 >= MAX_CLIENTS:  # The control plane is one too.
        raise StampedeError(f"a cluster has at most {MAX_CLIENTS - 1} clients: revoke one first")
    number = decisions.last_client + 1
    client = Client(number if permissions is None else number | LIMITED, name, now, permissions)
    changed = replace(decisions, clients=(*decisions.clients, client), last_client=number)
    check_grants(changed.grants())
    if len(msgspec.json.encode(changed.clients)) > MAX_CLIENTS_BYTES:
        raise StampedeError(
            f"the record of all clients may take at most {MAX_CLIENTS_BYTES >> 10} KiB: "
            "use fewer or shorter prefixes"
        )
    return changed


def revoke_client(decisions: Decisions, name: str) -> Decisions:
    revoked = decisions.client(name)
    clients = tuple(client for client in decisions.clients if client != revoked)
    return owe_rotation(replace(decisions, clients=clients), f"client {name} was revoked")


def move_leader(decisions: Decisions, replica: int, healthy: Collection[int]) -> Decisions:
    _require_voters(decisions, [replica])
    if replica not in healthy:
        raise StampedeError(f"{replica_name(replica)} cannot lead: it is not in the present view")
    return replace(decisions, leader=replica)


def change_members(
    decisions: Decisions,
    newcomers: Mapping[int, bytes],
    removed: Collection[int],
    max_rolled_back: int | None,
    healthy: Collection[int],
    replication: Replication,
) -> Decisions:
    """`newcomers` are host keys by id, and `healthy` the replicas in the present view."""
    _require_quiet(decisions)
    _require_voters(decisions, removed)
    if used := [id for id in newcomers if id <= decisions.last_replica]:
        raise StampedeError(
            f"the name of {names(used)} has been used, and none is used twice: "
            f"the next is {replica_name(decisions.last_replica + 1)}"
        )
    if len(decisions.members) + len(newcomers) > MAX_MEMBERS:
        raise StampedeError(f"there can be at most {MAX_MEMBERS} members at once")
    staying = set(decisions.roster.ids) - set(removed)
    wanted = _roster(decisions.roster, sorted({*staying, *newcomers}), max_rolled_back)
    if replication.early_ackers > wanted.max_rolled_back:
        raise StampedeError(
            f"that would leave M={wanted.max_rolled_back}, and this cluster's early "
            f"acknowledgements need {replication.early_ackers}"
        )
    down = staying - set(healthy)
    if len(wanted.ids) - len(down) < wanted.quorum:
        raise StampedeError(
            f"that would lose the quorum: {wanted.quorum} of {names(wanted.ids)} must serve, and "
            f"{names(down)} cannot now"
        )
    generation = decisions.keys.current.number
    enrolled = (Member(id, newcomers[id], generation) for id in sorted(newcomers))
    return replace(
        decisions,
        members=(*decisions.members, *enrolled),
        last_replica=max([decisions.last_replica, *newcomers]),
        wanted=wanted,
    )


def abort_change(decisions: Decisions) -> Decisions:
    """Replicas may have begun to act on a target, so only a later one can take its place."""
    if decisions.targets:
        back = replace(decisions.roster, number=decisions.targets[-1].number + 1)
        return replace(decisions, targets=(*decisions.targets, back))
    if decisions.wanted:
        return settle_on(decisions, decisions.roster)
    raise StampedeError("no change of members is under way")


def settle_on(decisions: Decisions, roster: Roster) -> Decisions:
    """Ends a change. Whoever leaves has held the keys."""
    settled = replace(decisions, roster=roster, wanted=None, targets=())
    left = tuple(member for member in decisions.members if member.id not in roster.ids)
    if not left:
        return settled
    members = tuple(member for member in decisions.members if member.id in roster.ids)
    settled = replace(settled, members=members, leaving=(*decisions.leaving, *left))
    return owe_rotation(settled, f"{names([member.id for member in left])} left")


def begin_upgrade(
    decisions: Decisions,
    measurements: Sequence[bytes],
    running: Collection[bytes],
    healthy: Collection[int],
    replication: Replication,
) -> Decisions:
    _require_quiet(decisions)
    if down := set(decisions.ids) - set(healthy):
        raise StampedeError(f"restarting others could lose the quorum while {names(down)} is out")
    if replication.durability == "memory" and decisions.roster.max_crashed == 0:
        raise StampedeError("a restart would lose all data: it is in the memory of one replica")
    outgoing = sorted({*running, *decisions.allowed} - set(measurements))
    return replace(
        decisions,
        upgrade=Upgrade(tuple(measurements), tuple(outgoing)),
        allowed=tuple(sorted({*decisions.allowed, *measurements})),
        retired=tuple(each for each in decisions.retired if each not in measurements),
    )


def abort_upgrade(decisions: Decisions) -> Decisions:
    """Both measurements stay allowed, since replicas may run either."""
    if decisions.upgrade is None:
        raise StampedeError("no upgrade is under way")
    return replace(decisions, upgrade=None)


def _roster(old: Roster, ids: Sequence[int], max_rolled_back: int | None) -> Roster:
    """M follows F, unless the owner has set it apart."""
    size = len(ids)
    if not 1 <= size <= MAX_REPLICAS:
        raise StampedeError(f"a cluster has 1 to {MAX_REPLICAS} replicas, not {size}")
    if max_rolled_back is None:
        if size == len(old.ids) or old.max_rolled_back != old.max_crashed:
            max_rolled_back = old.max_rolled_back
        elif size % 2 == 0:
            raise StampedeError(
                f"that would make {size} replicas, and a cluster has 1, 3, 5 or 7: "
                "add or remove two at once, or use `members replace`"
            )
        else:
            max_rolled_back = size // 2
    if not 0 <= max_rolled_back <= MAX_BOUND:
        raise StampedeError(f"M is from 0 to {MAX_BOUND}, not {max_rolled_back}")
    return Roster(old.number + 1, tuple(ids), crash_bound(size, max_rolled_back), max_rolled_back)


def _require_voters(decisions: Decisions, replicas: Collection[int]) -> None:
    if strangers := set(replicas) - set(decisions.roster.ids):
        raise StampedeError(
            f"{names(strangers)} is not among the voters, who are {names(decisions.roster.ids)}"
        )


def _require_quiet(decisions: Decisions) -> None:
    if decisions.changing_members:
        raise StampedeError("a change of members is under way: wait, or `members abort` it")
    if decisions.upgrade:
        raise StampedeError("an upgrade is under way: wait, or end it with `upgrade --abort`")
