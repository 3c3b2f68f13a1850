#pragma once

#include <array>
#include <cstddef>

#include "demo/machine.h"

namespace backstay::demo {

// The machine's history as rsyslog would write it, with routine lines added to make about `lines`.
LogFile syslog_file(const Machine& machine, std::size_t lines);

// The BMC's event log, in its vendor's format, order and words, and by its own clock.
LogFile bmc_file(const Machine& machine);

// The output of `lspci -nn`.
LogFile lspci_file(const Machine& machine);
std::array<unsigned, 8> gpu_buses(Vendor vendor);

}  // namespace backstay::demo
