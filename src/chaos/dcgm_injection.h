#pragma once

#include "chaos/kind.h"

// The parts of a FaultKind that all kinds of dcgm share.
namespace backstay::chaos::dcgm {

[[nodiscard]] Result<void> look(const Fault& fault, Survey& survey);
std::vector<Action> actions(const Fault& fault, const Facts& facts);
[[nodiscard]] Result<Hits> hits(const Fault& fault, const Facts& facts);

// Its arguments are a number of seconds and a command, which it runs each second for that long.
inline constexpr std::string_view kRepeatOp = "dcgm.repeat";
[[nodiscard]] Result<void> repeat(std::span<const std::string> arguments);

// ENGINE UUID XID and a command, which it runs only if that is still the GPU's last Xid.
inline constexpr std::string_view kIfXidOp = "dcgm.if-xid";
[[nodiscard]] Result<void> run_if_xid(std::span<const std::string> arguments);

}  // namespace backstay::chaos::dcgm
