"""etcd's API through gRPC's own Python client, for a gateway or for a real etcd."""

import functools
import os
import queue
import subprocess
import tempfile
from pathlib import Path

os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # Our children only exec.

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

PATIENCE_SECONDS = 60
EVERYTHING = {"key": b"\0", "range_end": b"\0"}


@functools.cache
def methods():
    source = Path(__file__).with_name("api.proto")
    with tempfile.NamedTemporaryFile() as compiled:
        subprocess.run(["protoc", f"-I{source.parent}", f"-o{compiled.name}", source], check=True)
        (described,) = descriptor_pb2.FileDescriptorSet.FromString(compiled.read()).file
    pool = descriptor_pool.DescriptorPool()
    services = pool.AddSerializedFile(described.SerializeToString()).services_by_name.values()
    return {method.name: method for service in services for method in service.methods}


def prefix(text):
    return {"key": text, "range_end": text[:-1] + bytes([text[-1] + 1])}


def refusal(call, *args, **fields):
    """The name of the code with which `call` fails, and its text."""
    try:
        response = call(*args, **fields)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    raise AssertionError(f"it was not refused: {str(response)[:200]}")


class Etcd:
    """Each method of api.proto is one here, and takes its request's fields."""

    def __init__(self, target, credentials=None):
        options = [
            ("grpc.enable_http_proxy", 0),
            ("grpc.max_receive_message_length", -1),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.http2.bdp_probe", 0),  # So that a stream that is not read soon blocks.
        ]
        self.channel = (
            grpc.secure_channel(target, credentials, options)
            if credentials
            else grpc.insecure_channel(target, options)
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()

    def stub(self, name):
        method = methods()[name]
        request, response = map(
            message_factory.GetMessageClass, (method.input_type, method.output_type)
        )
        sides = (method.client_streaming, method.server_streaming)
        make = getattr(self.channel, "_".join("stream" if many else "unary" for many in sides))
        path = f"/{method.containing_service.full_name}/{name}"
        return make(path, request.SerializeToString, response.FromString), request

    def __getattr__(self, name):
        call, request = self.stub(name)
        return lambda **fields: call(request(**fields), timeout=PATIENCE_SECONDS)

    def put_all(self, keys, value=b"", **fields):
        """In transactions of 100, several at once."""
        call, request = self.stub("Txn")
        puts = [{"put": {"key": key, "value": value, **fields}} for key in keys]
        batches = (request(success=puts[i : i + 100]) for i in range(0, len(puts), 100))
        running = []
        for batch in batches:
            running.append(call.future(batch, timeout=PATIENCE_SECONDS))
            if len(running) > 8:
                running.pop(0).result()
        for each in running:
            each.result()

    def keep_alive(self, *ids):
        call, request = self.stub("LeaseKeepAlive")
        return list(call((request(id=id) for id in ids), timeout=PATIENCE_SECONDS))

    def watch(self, **options):
        return WatchStream(*self.stub("Watch"), **options)


class WatchStream:
    """It reads only when asked, so one that is left alone is a slow watcher."""

    def __init__(self, call, request, timeout=2 * PATIENCE_SECONDS, metadata=None):
        self._request = request
        self._requests = queue.SimpleQueue()
        self.responses = call(iter(self._requests.get, None), timeout=timeout, metadata=metadata)
        self.responses.add_callback(lambda: self._requests.put(None))

    def send(self, **fields):
        self._requests.put(self._request(**fields))

    def next(self):
        return next(self.responses)

    def create(self, **fields):
        """For a stream with no other watch that might speak first."""
        self.send(create=fields)
        response = self.next()
        assert response.created, response
        assert not response.canceled, response
        return self

    def events(self, count):
        found = []
        while len(found) < count:
            response = self.next()
            assert not response.canceled, response
            found += response.events
        return found

    def close(self):
        self.responses.cancel()
