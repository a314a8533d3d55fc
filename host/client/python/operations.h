// Reads the operations of stampede.client.messages.
#pragma once

#include <pybind11/pybind11.h>

#include <deque>

#include "enclave/wire/kv.h"

namespace stampede::python {

namespace py = pybind11;

// What it returns borrows from it and from the Python objects. It throws TypeError or ValueError.
class OperationReader {
 public:
  kv::Operation read(py::handle operation, size_t depth = 0);
  static ByteView bytes(py::handle data);
  // The `key` and `end` for a key, or for a prefix.
  std::pair<ByteView, ByteView> span(ByteView key, ByteView end, bool prefix);

 private:
  std::pair<ByteView, ByteView> span(py::handle operation);
  kv::Range range(py::handle operation);
  kv::Txn txn(py::handle operation, size_t depth);
  py::list keep(const py::object& sequence);

  std::deque<Bytes> kept_bytes_;
  std::vector<py::list> kept_lists_;
};

}  // namespace stampede::python
