#include "host/command/key_commands.h"

#include <cstdio>

#include "host/client/cli/failure.h"
#include "host/client/kv_client.h"
#include "host/hex.h"
#include "host/transport/descriptor.h"

namespace stampede {
namespace {

// Stops soon after `limit` bytes, so that endless input is refused at once.
std::string read_up_to(int fd, size_t limit, const std::string& what) {
  std::string text;
  std::array<char, 64 << 10> buffer;
  while (text.size() <= limit) {
    const size_t size = or_throw(read(fd, buffer.data(), buffer.size()), "cannot read " + what);
    if (size == 0) break;
    text.append(buffer.data(), size);
  }
  return text;
}

std::string operand(const KeyArguments& arguments, size_t index) {
  const std::string& text = arguments.operands[index];
  if (!arguments.hex) return text;
  const std::optional<Bytes> bytes = parse_hex(text);
  if (!bytes) throw Failure(ExitCode::kBadInput, "--hex takes pairs of hexadecimal digits");
  return std::string(ByteView(*bytes).text());
}

size_t key_operands(const KeyArguments& arguments) { return arguments.key_fd ? 0 : 1; }

std::string key_of(const KeyArguments& arguments, size_t other_operands = 0) {
  if (arguments.operands.size() < key_operands(arguments)) {
    throw Failure(ExitCode::kBadInput, "the key is missing");
  }
  if (arguments.operands.size() > key_operands(arguments) + other_operands) {
    throw Failure(ExitCode::kBadInput, "too many arguments");
  }
  std::string key = arguments.key_fd ? read_up_to(*arguments.key_fd, kv::kMaxKeyBytes, "the key")
                                     : operand(arguments, 0);
  if (key.size() > kv::kMaxKeyBytes) {
    throw Failure(ExitCode::kBadInput, kv::describe(kv::Error::kKeyTooLarge));
  }
  return key;
}

std::string value_of(const KeyArguments& arguments) {
  const size_t index = key_operands(arguments);
  std::string value = index < arguments.operands.size()
                          ? operand(arguments, index)
                          : read_up_to(STDIN_FILENO, kMaxValueBytes, "the value");
  if (value.size() > kMaxValueBytes) {
    throw Failure(ExitCode::kBadInput, "the value is too large: the limit is 1.5 MiB");
  }
  return value;
}

KvReply run(KvClient& store, const kv::Operation& operation) {
  Result<KvReply> reply = store.poll_until(store.execute(operation));
  if (!reply) throw Failure(reply.error());
  return std::move(*reply);
}

void print(std::string_view bytes, bool newline) {
  std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  if (newline) std::fputc('\n', stdout);
}

void print_prefix(KvClient& store, const std::string& prefix, bool keys_only) {
  std::optional<Result<KvReply>> last;
  store.scan(prefix, keys_only, [&](Result<KvReply> page) {
    if (page) {
      for (const KvEntry& entry : page->entries) {
        print(entry.key, true);
        if (!keys_only) print(entry.value, true);
      }
    }
    if (!page || !page->more) last = std::move(page);
  });
  while (!last) store.poll(kNever);
  if (!*last) throw Failure(last->error());
}

void delete_prefix(KvClient& store, const std::string& prefix) {
  if (prefix.empty()) throw Failure(ExitCode::kBadInput, "an empty prefix would delete every key");
  const Bytes end = kv::prefix_end(ByteView(prefix));
  const auto delete_from = [&](const std::string& key) {
    return run(store, kv::DeleteRange{ByteView(key), end, false, true}).resume_key;
  };
  std::string rest = delete_from(prefix);
  try {
    while (!rest.empty()) rest = delete_from(rest);
  } catch (const Failure& failure) {
    throw Failure(std::max(failure.code(), ExitCode::kUndecided),
                  std::string("some keys were deleted, and then: ") + failure.what());
  }
}

void run_put(const ClientOptions& options, const KeyArguments& arguments) {
  const std::string key = key_of(arguments, 1);
  const std::string value = value_of(arguments);
  KvClient store(options, Driver::kCaller);
  run(store, kv::Put{ByteView(key), ByteView(value)});
}

void run_get(const ClientOptions& options, const KeyArguments& arguments) {
  const std::string key = key_of(arguments);
  KvClient store(options, Driver::kCaller);
  if (arguments.prefix) return print_prefix(store, key, arguments.keys_only);
  const KvReply reply = run(store, kv::Range{ByteView(key)});
  if (reply.entries.empty()) throw Failure(ExitCode::kAbsent, "key not found");
  print(reply.entries[0].value, isatty(STDOUT_FILENO) != 0);
}

void run_del(const ClientOptions& options, const KeyArguments& arguments) {
  const std::string key = key_of(arguments);
  KvClient store(options, Driver::kCaller);
  if (arguments.prefix) return delete_prefix(store, key);
  run(store, kv::DeleteRange{ByteView(key)});
}

}  // namespace

void run_key_command(ClientOptions options, const KeyArguments& arguments) {
  options.core.timeout_us = static_cast<Micros>(arguments.timeout_seconds * 1e6);
  switch (arguments.verb) {
    case KeyArguments::Verb::kPut:
      return run_put(options, arguments);
    case KeyArguments::Verb::kGet:
      return run_get(options, arguments);
    case KeyArguments::Verb::kDel:
      return run_del(options, arguments);
  }
}

}  // namespace stampede
