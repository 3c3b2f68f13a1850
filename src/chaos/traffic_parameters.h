#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "chaos/fault.h"

namespace backstay::chaos::traffic {

// From "100mbit"; nothing unless it is 8kbit to 1000gbit.
std::optional<std::uint64_t> bits_a_second(const std::string& rate);

// As FaultKind::check. The first is of the parameters that all kinds have, and the others include it.
[[nodiscard]] Result<void> check_selection(const Fault& fault);
[[nodiscard]] Result<void> check_delay(const Fault& fault);
[[nodiscard]] Result<void> check_loss(const Fault& fault);
[[nodiscard]] Result<void> check_bandwidth(const Fault& fault);

}  // namespace backstay::chaos::traffic
