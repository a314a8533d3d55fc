#include "host/client/cli/govern.h"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "enclave/wire/governance.h"
#include "host/client/cli/failure.h"
#include "host/client/client.h"
#include "host/hex.h"

namespace stampede {
namespace {

using governing::Action;

constexpr std::array kErrorNames = {"none",   "malformed", "too-large",
                                    "fenced", "stale",     "grant-changed"};

Failure bad_input(const std::string& line) { return {ExitCode::kBadInput, line}; }

uint64_t number_in(const nlohmann::json& object, const std::string& name,
                   uint64_t most = UINT64_MAX) {
  const nlohmann::json& value = object.at(name);
  if (!value.is_number_unsigned() || value.get<uint64_t>() > most) {
    throw bad_input(name + " must be a whole number from 0 to " + std::to_string(most));
  }
  return value.get<uint64_t>();
}

Bytes bytes_in(const nlohmann::json& object, const std::string& name) {
  std::optional<Bytes> bytes = parse_hex(object.at(name).get_ref<const std::string&>());
  if (!bytes) throw bad_input(name + " must be pairs of hexadecimal digits");
  return std::move(*bytes);
}

Bytes encode_grants(const nlohmann::json& grants) {
  Bytes encoded;
  for (const nlohmann::json& each : grants) {
    governing::ClientGrant grant{static_cast<ClientId>(number_in(each, "client", UINT32_MAX))};
    for (const nlohmann::json& permission : each.at("permissions")) {
      grant.permissions.push_back({{},
                                   bytes_in(permission, "prefix"),
                                   permission.at("read").get<bool>(),
                                   permission.at("write").get<bool>()});
    }
    Writer{encoded}(grant);
  }
  return encoded;
}

Bytes encode_request(const nlohmann::json& request) {
  const nlohmann::json& action = request.at("action");
  if (action == "read") return encode(governing::Operation{});
  const uint64_t era = number_in(request, "era");
  if (action == "claim") {
    return encode(governing::Operation{Action::kClaim, number_in(request, "held_era"), {era}});
  }
  if (action != "write") throw bad_input("action must be read, claim or write");
  const Bytes memo = bytes_in(request, "memo");
  const Bytes grants = encode_grants(request.at("grants"));
  return encode(
      governing::Operation{Action::kWrite, 0, {era, number_in(request, "version"), memo, grants}});
}

nlohmann::json decode_answer(ByteView answer) {
  const auto unreadable = [] {
    return Failure(ExitCode::kUndecided, "the reply is not one of the governing state's");
  };
  governing::Result result;
  if (!decode(answer, result) || raw(result.error) >= kErrorNames.size()) throw unreadable();
  nlohmann::json grants = nlohmann::json::array();
  for (Reader read(result.state.grants); read.remaining() > 0;) {
    governing::ClientGrant grant;
    if (!read(grant)) throw unreadable();
    nlohmann::json permissions = nlohmann::json::array();
    for (const governing::Permission& each : grant.permissions) {
      permissions.push_back(
          {{"prefix", to_hex(each.prefix)}, {"read", each.read}, {"write", each.write}});
    }
    grants.push_back({{"client", raw(grant.client)}, {"permissions", std::move(permissions)}});
  }
  return {{"error", kErrorNames.at(raw(result.error))},
          {"message", governing::describe(result.error)},
          {"era", result.state.era},
          {"version", result.state.version},
          {"memo", to_hex(result.state.memo)},
          {"grants", std::move(grants)}};
}

}  // namespace

void run_govern(const ClientOptions& options) {
  if (options.core.client != kControlPlane) {
    throw Failure(ExitCode::kNoEffect, "permission denied: only the control plane governs");
  }
  // The parser's own message would quote the input, and the memo is secret.
  const nlohmann::json request = nlohmann::json::parse(stdin, nullptr, false);
  if (!request.is_object()) throw bad_input("standard input must be one JSON object");
  Bytes operation = encode_request(request);

  std::optional<Result<Bytes>> answer;
  Client client(options, Driver::kCaller);
  client.submit(request.at("action") == "read" ? Access::kRead : Access::kWrite,
                std::move(operation), [&answer](Result<ByteView> result) {
                  answer = result ? Result<Bytes>(result->copy()) : result.error();
                });
  while (!answer) client.poll(kNever);
  if (!*answer) throw Failure(answer->error());
  nlohmann::json said = decode_answer(**answer);
  said["last_write"] = raw(client.status().seen.slot);
  std::puts(said.dump().c_str());
}

}  // namespace stampede
