#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/system_files.h"

namespace backstay {

// The folder of a process's cgroup for one controller, then each above it, up to the root. Empty if that is
// not mounted here. `process` is an id or "self".
std::vector<std::string> cgroups_of(const SystemFiles& files, std::string_view process,
                                    std::string_view controller);
// How much more memory our own cgroups allow; none if they set no limit. Idle page cache counts as room.
std::optional<std::uint64_t> cgroup_room_bytes(const SystemFiles& files);
// What this process could still take, by the machine's memory and the limits of its cgroups.
std::uint64_t spare_memory_bytes(const SystemFiles& files);

}  // namespace backstay
