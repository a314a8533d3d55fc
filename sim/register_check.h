// The check that a history of registers is linearizable.
//
// Each result names a tag. Those are only a witness: if tags follow real time, and each stands for
// one write that had begun, then their order explains every result.
#pragma once

#include "sim/history.h"

namespace stampede::sim {

// Calls `fail` for each call that no order explains.
void check_registers(const std::deque<Call>& calls,
                     const std::function<void(const Call&, const std::string& why)>& fail);

}  // namespace stampede::sim
