// What the ledger and its clients say to each other. A query is an account's name, and its result
// is the balance, as an int64_t.
#pragma once

#include "enclave/wire/codec.h"

// Money comes from this account, whose balance alone may be negative.
constexpr std::string_view kBank = "bank";

// Its result is a bool: whether the money moved.
struct Transfer {
  std::string from;
  std::string to;
  uint32_t amount = 0;
  STAMPEDE_FIELDS(from, to, amount)
};
