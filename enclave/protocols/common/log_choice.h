// Rule 5: which log a new view starts with.
#pragma once

#include "enclave/shield/incarnations.h"
#include "enclave/wire/limits.h"

namespace stampede {

// By MemberIndex.
using Promises = std::array<std::optional<Promise>, kMaxPlaces>;

struct LogChoice {
  ViewNumber installed;  // The highest among the promises. Round 0 if none has a view.
  Voters voters;         // Of that view.
  LogPoint synced;       // The longest synced prefix in that view.
  LogPoint end;          // The longest log known to extend it,
  MemberIndex holder = 0;
  // and who has a longer one that might. Their digests at `synced` must be seen first.
  std::vector<MemberIndex> to_inspect;
};

LogChoice choose_log(const Promises& promises);

}  // namespace stampede
