#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "os/process_table.h"

namespace backstay::chaos {

// Marks our guardians and background ops, which may share a job's environment but are no part of it.
inline constexpr const char* kOwnHelperVariable = "BACKSTAY_CHAOS_HELPER";

// Marks what an action has started, so that it cannot go on to do its harm after the undo.
inline constexpr const char* kActingVariable = "BACKSTAY_CHAOS_ACTING";

// "PID:START", as JobProcess has it; empty if it has ended.
std::string id_of_process(int pid);
std::string id_of_process(const ProcessEntry& entry);

// Each sends SIGTERM, and after two seconds SIGKILL, and fails if a process outlives that too.

// The group that this process leads or led.
[[nodiscard]] Result<void> end_group(std::string_view leader_id);
// Those that have this in their environment.
[[nodiscard]] Result<void> end_tagged(std::string_view variable, const std::string& value);

}  // namespace backstay::chaos
