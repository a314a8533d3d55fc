// Times the XDP programs under BPF_PROG_TEST_RUN. No packet is sent and nothing is attached.
#pragma once

namespace stampede {

void print_xdp_benchmark();

}  // namespace stampede
