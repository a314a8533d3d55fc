"""The tables of a Tofino, through the BfRt gRPC client that comes with its SDE."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from stampede.sequencers.interface import SequencerError
from stampede.sequencers.tables import Change, Entry

PROGRAM = "stampede"
CLIENT_ID = 0x5354
NODES_PER_GROUP = 512  # Multicast nodes have one space of ids for all groups.
INDEX, PACKETS = "$COUNTER_INDEX", "$COUNTER_SPEC_PKTS"
MGID, NODE = "$MGID", "$MULTICAST_NODE_ID"


class BfRtTables:
    def __init__(self, address: str) -> None:
        """`address` is HOST:PORT of a bf_switchd that has loaded the program."""
        try:
            self._sdk: Any = import_module("bfrt_grpc.client")
        except ImportError as error:
            raise SequencerError(
                f"a Tofino needs its SDE's Python packages on PYTHONPATH: {error}"
            ) from error
        self._address = address
        self._all_pipes = self._sdk.Target(device_id=0)
        # Without a subscription we name the program in each call, and lock no other client out.
        self._client = self._sdk.ClientInterface(address, CLIENT_ID, 0, perform_subscribe=False)
        with self._calling():
            self._info = self._client.bfrt_info_get(PROGRAM)

    def read(self, table: str) -> list[Entry]:
        entries = []
        for key, data in self._get(table):
            action = data.pop("action_name")
            del data["is_default_entry"]
            entries.append(Entry(table, key, action, data))
        return entries

    def write(self, change: Change, entry: Entry) -> None:
        data = [self._sdk.DataTuple(name, value) for name, value in entry.data.items()]
        self._change(change, entry.table, entry.key, data, entry.action)

    def set_replicas(self, multicast_group: int, ports: Sequence[int]) -> None:
        group = {MGID: multicast_group}
        if any(key == group for key, _ in self._get("$pre.mgid")):
            self._change(Change.DELETE, "$pre.mgid", group)
        first_node = multicast_group * NODES_PER_GROUP
        for key, _ in self._get("$pre.node"):
            if key[NODE] // NODES_PER_GROUP == multicast_group:
                self._change(Change.DELETE, "$pre.node", key)
        if not ports:
            return

        field = self._sdk.DataTuple
        nodes = list(range(first_node, first_node + len(ports)))
        for replica, (node, port) in enumerate(zip(nodes, ports, strict=True), start=1):
            data = [
                field("$MULTICAST_RID", replica),
                field("$MULTICAST_LAG_ID", int_arr_val=[]),
                field("$DEV_PORT", int_arr_val=[port]),
            ]
            self._change(Change.INSERT, "$pre.node", {NODE: node}, data)
        data = [
            field(NODE, int_arr_val=nodes),
            field("$MULTICAST_NODE_L1_XID_VALID", bool_arr_val=[False] * len(nodes)),
            field("$MULTICAST_NODE_L1_XID", int_arr_val=[0] * len(nodes)),
        ]
        self._change(Change.INSERT, "$pre.mgid", group, data)

    def read_counters(self, counter: str, indexes: Sequence[int]) -> list[int]:
        rows = self._get(counter, [{INDEX: index} for index in indexes], from_hardware=True)
        packets = {key[INDEX]: data[PACKETS] for key, data in rows}
        return [packets[index] for index in indexes]

    def clear_counter(self, counter: str, index: int) -> None:
        self._change(Change.MODIFY, counter, {INDEX: index}, [self._sdk.DataTuple(PACKETS, 0)])

    def close(self) -> None:
        self._client.channel.close()

    def _key(self, table: Any, key: Mapping[str, int]) -> Any:
        return table.make_key([self._sdk.KeyTuple(name, value) for name, value in key.items()])

    def _get(
        self, name: str, keys: Sequence[Mapping[str, int]] = (), from_hardware: bool = False
    ) -> list[tuple[dict[str, int], dict[str, Any]]]:
        with self._calling():
            table = self._info.table_get(name)
            wanted = [self._key(table, key) for key in keys] or None
            rows = table.entry_get(
                self._all_pipes, wanted, {"from_hw": from_hardware}, p4_name=PROGRAM
            )
            return [
                ({field: it["value"] for field, it in key.to_dict().items()}, data.to_dict())
                for data, key, *_ in rows
            ]

    def _change(
        self,
        change: Change,
        name: str,
        key: Mapping[str, int],
        data: Sequence[Any] = (),
        action: str | None = None,
    ) -> None:
        with self._calling():
            table = self._info.table_get(name)
            keys = [self._key(table, key)]
            if change is Change.DELETE:
                table.entry_del(self._all_pipes, keys, p4_name=PROGRAM)
            else:
                send = table.entry_add if change is Change.INSERT else table.entry_mod
                send(self._all_pipes, keys, [table.make_data(list(data), action)], p4_name=PROGRAM)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except (self._sdk.BfruntimeRpcException, RuntimeError) as error:
            call = getattr(error, "grpc_error", None)
            cause = " ".join(f"{call.code().name if call else ''} {error}".split())
            raise SequencerError(f"the Tofino at {self._address} failed: {cause}") from error
