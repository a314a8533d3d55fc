#include "host/gateway/etcd/kv_messages.h"

#include "enclave/store/check.h"
#include "host/gateway/etcd/errors.h"

namespace stampede::etcd {
namespace {

using grpc::Field;
using grpc::Message;
using grpc::Writer;

// The store's enums have etcd's numbers. One that is out of range stays so, for it to refuse.
template <class Enum>
Enum read_enum(Message message, Field field) {
  const auto number = static_cast<uint64_t>(message.integer(field));
  return static_cast<Enum>(std::min<uint64_t>(number, UINT8_MAX));
}

kv::Compare read_compare(Message message) {
  using F = field::Compare;
  kv::Compare compare;
  compare.key = message.bytes(F::kKey);
  if (compare.key.empty()) throw status_of(kv::Error::kEmptyKey);
  compare.end = message.bytes(F::kEnd);
  compare.relation = read_enum<kv::Relation>(message, F::kRelation);
  compare.target = read_enum<kv::CompareTarget>(message, F::kTarget);
  // The operands are numbered in the order of the targets. That of another target counts as zero.
  const Field operand = F::kVersion + static_cast<Field>(compare.target);
  if (message.choice(F::kVersion, F::kLease) != operand) return compare;
  if (operand == F::kValue) {
    compare.value = message.bytes(operand);
  } else {
    compare.number = message.integer(operand);
  }
  return compare;
}

kv::Txn read_txn(Message request, size_t max_steps);

kv::Operation read_step(Message step, size_t max_steps) {
  using F = field::TxnStep;
  switch (step.choice(F::kRange, F::kTxn)) {
    case F::kRange:
      return checked(read_range(step.child(F::kRange)));
    case F::kPut:
      return checked(read_put(step.child(F::kPut)));
    case F::kDelete:
      return checked(read_delete(step.child(F::kDelete)));
    case F::kTxn:
      return read_txn(step.child(F::kTxn), max_steps);
    default:
      throw status_of(kv::Error::kKeyNotFound);
  }
}

// Each level of nesting uses up steps, which bounds the recursion. Steps are checked as they are
// read, so that of several mistakes the one reported is etcd's.
kv::Txn read_txn(Message request, size_t max_steps) {
  using F = field::TxnRequest;
  size_t steps = 0;
  for (const Field list : {F::kCompares, F::kSuccess, F::kFailure}) {
    size_t count = 0;
    request.children(list, [&](Message) { ++count; });
    steps = std::max(steps, count);
  }
  if (steps > max_steps) throw status_of(kv::Error::kTooManyOps);
  kv::Txn txn;
  const size_t left = max_steps - steps;
  request.children(F::kCompares, [&](Message each) { txn.compares.push_back(read_compare(each)); });
  request.children(F::kSuccess,
                   [&](Message each) { txn.success.push_back(read_step(each, left)); });
  request.children(F::kFailure,
                   [&](Message each) { txn.failure.push_back(read_step(each, left)); });
  return txn;
}

void write_items(Writer& out, Field field, ByteView items, bool leases = true) {
  kv::for_each_item(items, [&](kv::KeyValue item) {
    if (!leases) item.lease = 0;
    write_item(out, field, item);
  });
}

void write_step(Writer& parent, const kv::Operation& operation, const kv::Result& result) {
  Writer step(parent, field::TxnResponse::kSteps);
  // The first four operations are in the order of etcd's steps.
  Writer response(step, field::TxnStep::kRange + static_cast<Field>(operation.index()));
  if (std::holds_alternative<kv::Txn>(operation)) {
    response.empty_child(field::kHeader);
  } else {
    Writer(response, field::kHeader).integer(field::Header::kRevision, result.revision);
  }
  write_response(response, operation, result);
}

}  // namespace

kv::Operation checked(kv::Operation operation) {
  const kv::Error error = store::check(operation);
  if (error != kv::Error::kNone) throw status_of(error);
  return operation;
}

kv::Range read_range(Message request) {
  using F = field::RangeRequest;
  kv::Range range{request.bytes(F::kKey), request.bytes(F::kEnd)};
  range.limit = request.integer(F::kLimit);
  range.revision = request.integer(F::kRevision);
  range.keys_only = request.flag(F::kKeysOnly);
  range.count_only = request.flag(F::kCountOnly);
  range.order = read_enum<kv::SortOrder>(request, F::kSortOrder);
  range.target = read_enum<kv::SortTarget>(request, F::kSortTarget);
  range.min_mod = request.integer(F::kMinMod);
  range.max_mod = request.integer(F::kMaxMod);
  range.min_create = request.integer(F::kMinCreate);
  range.max_create = request.integer(F::kMaxCreate);
  return range;
}

kv::Put read_put(Message request) {
  using F = field::PutRequest;
  kv::Put put{request.bytes(F::kKey), request.bytes(F::kValue)};
  put.previous = request.flag(F::kPrevious);
  put.ignore_value = request.flag(F::kIgnoreValue);
  put.lease = request.integer(F::kLease);
  put.ignore_lease = request.flag(F::kIgnoreLease);
  return put;
}

kv::DeleteRange read_delete(Message request) {
  using F = field::DeleteRequest;
  return {request.bytes(F::kKey), request.bytes(F::kEnd), request.flag(F::kPrevious)};
}

kv::Txn read_txn(Message request) { return read_txn(request, kv::kMaxTxnOps); }

void write_response(Writer& out, const kv::Operation& operation, const kv::Result& result) {
  if (const auto* range = std::get_if<kv::Range>(&operation)) {
    write_items(out, field::RangeResponse::kItems, result.items, shows_leases(*range));
    out.flag(field::RangeResponse::kMore, result.more);
    out.integer(field::RangeResponse::kCount, result.count);
  } else if (std::holds_alternative<kv::Put>(operation)) {
    write_items(out, field::PutResponse::kPrevious, result.items);
  } else if (std::holds_alternative<kv::DeleteRange>(operation)) {
    out.integer(field::DeleteResponse::kDeleted, result.count);
    write_items(out, field::DeleteResponse::kPrevious, result.items);
  } else if (const auto* txn = std::get_if<kv::Txn>(&operation)) {
    out.flag(field::TxnResponse::kSucceeded, result.succeeded);
    const std::vector<kv::Operation>& branch = result.succeeded ? txn->success : txn->failure;
    for (size_t i = 0; i < std::min(branch.size(), result.results.size()); ++i) {
      write_step(out, branch[i], result.results[i]);
    }
  }
}

void write_item(Writer& parent, Field field, const kv::KeyValue& item) {
  using F = field::KeyValue;
  Writer out(parent, field);
  out.text(F::kKey, item.key.text());
  out.integer(F::kCreateRevision, item.create_revision);
  out.integer(F::kModRevision, item.mod_revision);
  out.integer(F::kVersion, item.version);
  out.text(F::kValue, item.value.text());
  out.integer(F::kLease, item.lease);
}

}  // namespace stampede::etcd
