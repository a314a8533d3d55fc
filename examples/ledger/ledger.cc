// A replicated ledger. The library gives it undo, snapshots and at-most-once.
#include "enclave/application.h"
#include "enclave/simple_service.h"
#include "transfer.h"

using namespace stampede;

namespace {

struct Ledger {
  static constexpr size_t kMaxAccounts = 100'000;
  static constexpr size_t kMaxNameBytes = 64;
  static constexpr int64_t kMaxMoney = int64_t{1} << 62;

  std::map<std::string, int64_t> balances;
  STAMPEDE_FIELDS(balances)

  int64_t balance(const std::string& account) const {
    const auto found = balances.find(account);
    return found != balances.end() ? found->second : 0;
  }

  bool allows(const Transfer& transfer) const {
    const int64_t least = transfer.from == kBank ? -kMaxMoney : 0;
    const bool room = balances.size() < kMaxAccounts || balances.count(transfer.to) != 0;
    return transfer.amount > 0 && transfer.to.size() <= kMaxNameBytes && room &&
           balance(transfer.from) - transfer.amount >= least;
  }

  void apply(ByteView operation, Bytes& result) {
    Transfer transfer;
    const bool moves = decode(operation, transfer) && allows(transfer);
    if (moves) {
      balances[transfer.from] -= transfer.amount;
      balances[transfer.to] += transfer.amount;
    }
    result = encode(moves);
  }

  void query(ByteView account, Bytes& result) const {
    result = encode(balance(std::string(account.text())));
  }
};

// What the simulator's clients send.
Bytes sample(bool writes, uint64_t random) {
  const std::array<std::string, 4> names = {std::string(kBank), "ada", "grace", "edsger"};
  const std::string& account = names[random % 4];
  if (!writes) return ByteView(account).copy();
  return encode(Transfer{account, names[random / 4 % 4], static_cast<uint32_t>(random / 16 % 100)});
}

}  // namespace

Application stampede::application() { return {replicate<Ledger>(), {}, sample}; }
