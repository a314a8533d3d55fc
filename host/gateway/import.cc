#include "host/gateway/import.h"

#include <unordered_set>

#include "host/client/cli/progress_bar.h"
#include "host/gateway/etcd/fields.h"
#include "host/gateway/grpc/channel.h"
#include "host/transport/poller.h"

namespace stampede {
namespace {

using grpc::Message;
using grpc::Writer;
namespace field = etcd::field;

// etcd counts all that is left of a range for each page of it. So the keys alone are listed in long
// pages, and the values, which may be large, are read in short ranges between those keys.
constexpr int64_t kKeysInListing = 50'000;
constexpr size_t kKeysInBatch = 128;

bool refused(const Result<KvReply>& reply, kv::Error error) {
  return !reply && reply.error().cause == Cause::kRefused &&
         reply.error().service_code == static_cast<uint8_t>(error);
}

class Import {
 public:
  Import(const ImportSettings& settings, KvClient& cluster)
      : source_(settings.url, settings.tls), cluster_(cluster) {
    if (settings.user.empty()) return;
    const std::string login = call("/etcdserverpb.Auth/Authenticate", [&](Writer& out) {
      out.text(field::LoginRequest::kName, settings.user);
      out.text(field::LoginRequest::kPassword, settings.password);
    });
    const ByteView token = Message(login).bytes(field::LoginResponse::kToken);
    source_.add_header("token", std::string(token.text()));
  }

  void copy(std::string begin, std::string_view end) {
    for (bool more = true; more;) {
      const std::string response = read(begin, end, true);
      const Message listing(response);
      if (revision_ == 0) {
        revision_ = listing.child(field::kHeader).integer(field::Header::kRevision);
        total_ = listing.integer(field::RangeResponse::kCount);
      }
      std::vector<std::string_view> keys;
      listing.children(field::RangeResponse::kItems, [&](Message item) {
        keys.push_back(item.bytes(field::KeyValue::kKey).text());
      });
      for (size_t i = 0; i < keys.size(); i += kKeysInBatch) {
        begin = std::string(keys[std::min(i + kKeysInBatch, keys.size()) - 1]) + '\0';
        copy_batch(read(keys[i], begin, false));
      }
      more = listing.flag(field::RangeResponse::kMore) && !keys.empty();
    }
    await_puts();
  }

  uint64_t copied() const { return copied_; }

  std::string summary() const {
    std::string line = "Copied " + std::to_string(copied_) + " keys and " +
                       std::to_string(leases_granted_) + " leases, as of etcd's revision " +
                       std::to_string(revision_) + ".";
    if (expired_ != 0) line += " Left out " + std::to_string(expired_) + " whose leases had ended.";
    return line;
  }

 private:
  template <class Write>
  std::string call(std::string_view path, const Write& write) {
    return source_.call(path, grpc::frame_of(write));
  }

  std::string read(std::string_view begin, std::string_view end, bool listing) {
    using F = field::RangeRequest;
    return call("/etcdserverpb.KV/Range", [&](Writer& out) {
      out.text(F::kKey, begin);
      out.text(F::kEnd, end);
      out.integer(F::kRevision, revision_);
      out.integer(F::kLimit, listing ? kKeysInListing : 0);
      out.flag(F::kKeysOnly, listing);
    });
  }

  // The cluster takes each batch while etcd is asked for the next.
  void copy_batch(const std::string& response) {
    await_puts();
    Message(response).children(field::RangeResponse::kItems, [&](Message item) {
      kv::Put put{item.bytes(field::KeyValue::kKey), item.bytes(field::KeyValue::kValue)};
      put.lease = item.integer(field::KeyValue::kLease);
      if (put.lease != 0 && leases_seen_.insert(put.lease).second) copy_lease(put.lease);
      puts_.push_back(cluster_.execute(put));
    });
  }

  void copy_lease(int64_t id) {
    const std::string response = call("/etcdserverpb.Lease/LeaseTimeToLive", [&](Writer& out) {
      out.integer(field::LeaseRequest::kId, id);
    });
    const int64_t ttl = Message(response).integer(field::LeaseResponse::kGrantedTtl);
    if (ttl == 0) return;
    const Result<KvReply> reply = cluster_.execute(kv::LeaseGrant{ttl, id}).get();
    if (!reply && !refused(reply, kv::Error::kLeaseExists)) {
      throw std::runtime_error(reply.error().message);
    }
    ++leases_granted_;
  }

  void await_puts() {
    for (KvClient::Future& put : std::exchange(puts_, {})) {
      const Result<KvReply> reply = put.get();
      if (!reply && !refused(reply, kv::Error::kLeaseNotFound)) {
        throw std::runtime_error(reply.error().message);
      }
      ++(reply ? copied_ : expired_);
    }
    const auto total = static_cast<double>(std::max<int64_t>(total_, 1));
    bar_.show(monotonic_us(), "importing", static_cast<double>(copied_) / total, copied_, 0);
  }

  grpc::Channel source_;
  KvClient& cluster_;
  ProgressBar bar_;
  std::vector<KvClient::Future> puts_;
  std::unordered_set<int64_t> leases_seen_;
  kv::Revision revision_ = 0;
  int64_t total_ = 0;
  uint64_t copied_ = 0;
  uint64_t expired_ = 0;
  uint64_t leases_granted_ = 0;
};

void require_empty(KvClient& cluster, ByteView begin, ByteView end) {
  kv::Range any{begin, end, 1};
  any.keys_only = any.skip_count = true;
  Result<KvReply> reply = cluster.execute(any).get();
  if (!reply) throw std::runtime_error(reply.error().message);
  if (reply->entries.empty()) return;
  throw std::runtime_error(
      "the cluster has keys already: choose a --prefix that is free, or replace them with "
      "--overwrite");
}

std::string copy_range(const ImportSettings& settings, KvClient& cluster, const std::string& begin,
                       ByteView end) {
  Import import(settings, cluster);
  try {
    import.copy(begin, end.text());
  } catch (const std::runtime_error& error) {
    if (import.copied() == 0) throw;
    throw std::runtime_error("stopped after " + std::to_string(import.copied()) +
                             " keys (--overwrite starts again): " + error.what());
  }
  return import.summary();
}

}  // namespace

void import_keys(const ImportSettings& settings, KvClient& cluster) {
  const std::string begin = settings.prefix.empty() ? std::string(1, '\0') : settings.prefix;
  const Bytes end = kv::prefix_end(ByteView(settings.prefix));
  if (!settings.overwrite) require_empty(cluster, ByteView(begin), end);
  std::puts(copy_range(settings, cluster, begin, end).c_str());
}

}  // namespace stampede
