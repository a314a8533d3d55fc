// Packets and statuses as lines of a trace.
#pragma once

#include "enclave/status.h"
#include "sim/wiretap.h"

namespace stampede::sim {

// The stamp, then each message by name, with its fields in the order of their declaration.
std::string describe(const Wiretap& wiretap, ByteView packet);

std::string describe(const ViewNumber& view);
std::string describe(const LogPoint& point);

// What changes rarely: role, view and problem.
std::string describe_standing(const ReplicaStatus& status);
std::string describe(const ReplicaStatus& status);

}  // namespace stampede::sim
