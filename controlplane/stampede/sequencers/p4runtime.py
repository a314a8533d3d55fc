"""The tables of a switch that speaks P4Runtime on a Unix socket."""

import queue
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import grpc
from finsy.proto import p4r, p4r_grpc
from google.protobuf import text_format

from stampede.sequencers.interface import TIMEOUT_SECONDS, SequencerError
from stampede.sequencers.tables import Change, Entry
from stampede.unix_socket import short_path

# Finsy's stubs, because those in the p4runtime package are too old for today's protobuf. Their
# constructors also take dictionaries, which their types do not say.
messages: Any = p4r

# Without a pool of its own, a new channel inherits the back-off of one that failed.
CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]


class P4RuntimeTables:
    def __init__(self, socket: Path, pipeline: Callable[[], tuple[Path, Path]]) -> None:
        """A switch without a program is given `pipeline()`: its P4Info and its device config."""
        self._socket = socket
        with ExitStack() as resources, self._calling():
            address = resources.enter_context(short_path(socket))
            channel = grpc.insecure_channel(f"unix:{address}", CHANNEL_OPTIONS)
            self._stub: Any = p4r_grpc.P4RuntimeStub(resources.enter_context(channel))
            info = self._loaded_info() or self._load(*pipeline())
            self._resources = resources.pop_all()
        self._tables = {table.preamble.name: table for table in info.tables}
        self._actions = {action.preamble.name: action for action in info.actions}
        self._counters = {counter.preamble.name: counter.preamble.id for counter in info.counters}

    def read(self, table: str) -> list[Entry]:
        found = self._read({"table_entry": {"table_id": self._tables[table].preamble.id}})
        return [self._decode(table, entity.table_entry) for entity in found]

    def write(self, change: Change, entry: Entry) -> None:
        table, action = self._tables[entry.table], self._actions[entry.action]
        match = [
            {"field_id": field.id, "exact": {"value": _encode(entry.key[field.name])}}
            for field in table.match_fields
        ]
        params = [
            {"param_id": param.id, "value": _encode(entry.data[param.name])}
            for param in action.params
        ]
        call = {"action": {"action_id": action.preamble.id, "params": params}}
        self._write(
            change, table_entry={"table_id": table.preamble.id, "match": match, "action": call}
        )

    def set_replicas(self, multicast_group: int, ports: Sequence[int]) -> None:
        held = self._read({"packet_replication_engine_entry": {"multicast_group_entry": {}}})
        exists = any(
            each.packet_replication_engine_entry.multicast_group_entry.multicast_group_id
            == multicast_group
            for each in held
        )
        if not ports and not exists:
            return
        replicas = [{"egress_port": port, "instance": id} for id, port in enumerate(ports, start=1)]
        entry = {"multicast_group_id": multicast_group, "replicas": replicas}
        change = Change.DELETE if not ports else Change.MODIFY if exists else Change.INSERT
        self._write(change, packet_replication_engine_entry={"multicast_group_entry": entry})

    def read_counters(self, counter: str, indexes: Sequence[int]) -> list[int]:
        found = self._read(*({"counter_entry": self._cell(counter, index)} for index in indexes))
        cells = [entity.counter_entry for entity in found]
        packets = {cell.index.index: cell.data.packet_count for cell in cells}
        return [packets[index] for index in indexes]

    def clear_counter(self, counter: str, index: int) -> None:
        self._write(Change.MODIFY, counter_entry=self._cell(counter, index) | {"data": {}})

    def close(self) -> None:
        self._resources.close()

    def _cell(self, counter: str, index: int) -> dict[str, object]:
        return {"counter_id": self._counters[counter], "index": {"index": index}}

    def _decode(self, table: str, found: Any) -> Entry:
        call = found.action.action
        action = next(each for each in self._actions.values() if each.preamble.id == call.action_id)
        key = ((field.field_id, field.exact.value) for field in found.match)
        data = ((param.param_id, param.value) for param in call.params)
        return Entry(
            table,
            _by_name(self._tables[table].match_fields, key),
            action.preamble.name,
            _by_name(action.params, data),
        )

    def _loaded_info(self) -> Any:
        request = messages.GetForwardingPipelineConfigRequest(response_type="P4INFO_AND_COOKIE")
        try:
            info = self._stub.GetForwardingPipelineConfig(request, TIMEOUT_SECONDS).config.p4info
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.FAILED_PRECONDITION:
                return None
            raise
        return info if info.tables else None

    def _load(self, info: Path, device_config: Path) -> Any:
        config = messages.ForwardingPipelineConfig(p4_device_config=device_config.read_bytes())
        text_format.Parse(info.read_text(), config.p4info)
        with self._as_primary() as election:
            request = messages.SetForwardingPipelineConfigRequest(
                election_id=election, action="VERIFY_AND_COMMIT", config=config
            )
            self._stub.SetForwardingPipelineConfig(request, TIMEOUT_SECONDS)
        return config.p4info

    def _read(self, *entities: object) -> list[Any]:
        with self._calling():
            replies = self._stub.Read(messages.ReadRequest(entities=entities), TIMEOUT_SECONDS)
            return [found for reply in replies for found in reply.entities]

    def _write(self, change: Change, **entity: object) -> None:
        update = {"type": change.name, "entity": entity}
        with self._calling(), self._as_primary() as election:
            request = messages.WriteRequest(election_id=election, updates=[update])
            self._stub.Write(request, TIMEOUT_SECONDS)

    @contextmanager
    def _as_primary(self) -> Iterator[dict[str, int]]:
        """Only the client with the highest election id may write, and ours is the time."""
        requests: queue.SimpleQueue[object] = queue.SimpleQueue()
        replies = self._stub.StreamChannel(iter(requests.get, None), TIMEOUT_SECONDS)
        try:
            election = {"low": time.time_ns()}
            requests.put(messages.StreamMessageRequest(arbitration={"election_id": election}))
            next(replies)
            yield election
        finally:
            requests.put(None)
            replies.cancel()

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except (grpc.RpcError, OSError) as error:
            silent = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
            if isinstance(error, OSError) or error.code() in silent:
                raise SequencerError(f"the sequencer at {self._socket} does not answer") from error
            cause = " ".join(f"{error.code().name} {error.details()}".split())
            raise SequencerError(f"the sequencer refused: {cause}") from error


def _encode(value: int) -> bytes:
    return value.to_bytes(max(1, (value.bit_length() + 7) // 8))


def _by_name(described: Any, values: Iterable[tuple[int, bytes]]) -> dict[str, int]:
    names = {each.id: each.name for each in described}
    return {names[id]: int.from_bytes(value) for id, value in values}
