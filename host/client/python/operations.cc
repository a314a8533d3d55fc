#include "host/client/python/operations.h"

#include "host/client/kv_reply.h"

namespace stampede::python {
namespace {

constexpr size_t kMaxDepth = kv::kMaxTxnOps;

int64_t number(py::handle value) {
  const int64_t result = PyLong_AsLongLong(value.ptr());
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return result;
}

bool flag(const py::object& value) { return py::bool_(value); }

// The enumerator whose place is that of `name` among `names`.
template <class Enum>
Enum choice(py::handle name, std::initializer_list<std::string_view> names) {
  const std::string_view text = OperationReader::bytes(name).text();
  const auto* found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) throw py::value_error("unknown choice: " + std::string(text));
  return static_cast<Enum>(found - names.begin());
}

kv::Compare compare(py::handle from) {
  kv::Compare to{OperationReader::bytes(from.attr("key"))};
  to.target = choice<kv::CompareTarget>(from.attr("target"),
                                        {"version", "create", "mod", "value", "lease"});
  to.relation = choice<kv::Relation>(from.attr("relation"), {"==", ">", "<", "!="});
  if (to.target == kv::CompareTarget::kValue) {
    to.value = OperationReader::bytes(from.attr("operand"));
  } else {
    to.number = number(from.attr("operand"));
  }
  return to;
}

}  // namespace

ByteView OperationReader::bytes(py::handle data) {
  Py_ssize_t size = 0;
  const char* start = nullptr;
  if (PyBytes_Check(data.ptr())) {
    start = PyBytes_AS_STRING(data.ptr());
    size = PyBytes_GET_SIZE(data.ptr());
  } else if (PyUnicode_Check(data.ptr())) {
    start = PyUnicode_AsUTF8AndSize(data.ptr(), &size);
    if (start == nullptr) throw py::error_already_set();
  } else {
    throw py::type_error(std::string("expected bytes or str, not ") + Py_TYPE(data.ptr())->tp_name);
  }
  return ByteView(std::string_view(start, size));
}

std::pair<ByteView, ByteView> OperationReader::span(ByteView key, ByteView end, bool prefix) {
  if (!prefix) return {key, end};
  if (!end.empty()) throw py::value_error("give either end or prefix");
  return {prefix_begin(key), kept_bytes_.emplace_back(kv::prefix_end(key))};
}

std::pair<ByteView, ByteView> OperationReader::span(py::handle operation) {
  return span(bytes(operation.attr("key")), bytes(operation.attr("end")),
              flag(operation.attr("prefix")));
}

kv::Range OperationReader::range(py::handle operation) {
  const auto [key, end] = span(operation);
  kv::Range to{key, end, number(operation.attr("limit")), number(operation.attr("revision"))};
  to.keys_only = flag(operation.attr("keys_only"));
  to.count_only = flag(operation.attr("count_only"));
  to.target = choice<kv::SortTarget>(operation.attr("sort_by"),
                                     {"key", "version", "create", "mod", "value"});
  to.order = flag(operation.attr("descending")) ? kv::SortOrder::kDescend : kv::SortOrder::kAscend;
  return to;
}

// A copy, so that the items live on whatever kind of sequence they came from.
py::list OperationReader::keep(const py::object& sequence) {
  py::list items;
  items.attr("extend")(sequence);
  return kept_lists_.emplace_back(items);
}

kv::Txn OperationReader::txn(py::handle operation, size_t depth) {
  kv::Txn to;
  for (const py::handle item : keep(operation.attr("compares")))
    to.compares.push_back(compare(item));
  for (const py::handle item : keep(operation.attr("success")))
    to.success.push_back(read(item, depth + 1));
  for (const py::handle item : keep(operation.attr("failure")))
    to.failure.push_back(read(item, depth + 1));
  return to;
}

kv::Operation OperationReader::read(py::handle operation, size_t depth) {
  if (depth > kMaxDepth) throw py::value_error("transactions are nested too deeply");
  const std::string_view kind = Py_TYPE(operation.ptr())->tp_name;
  if (kind == "Put") {
    kv::Put put{bytes(operation.attr("key")), bytes(operation.attr("value")),
                flag(operation.attr("previous"))};
    put.lease = number(operation.attr("lease"));
    return put;
  }
  if (kind == "Range") return range(operation);
  if (kind == "Txn") return txn(operation, depth);
  if (kind != "Delete") throw py::type_error(std::string(kind) + " is not an operation");
  const auto [key, end] = span(operation);
  return kv::DeleteRange{key, end, flag(operation.attr("previous"))};
}

}  // namespace stampede::python
