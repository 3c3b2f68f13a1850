#pragma once

#include "cli/command.h"
#include "replica/store.h"

namespace backstay {

inline constexpr Option kBandwidthOption{"--bwlimit", "RATE",
                                         "Move at most this many bytes a second, such as 200M"};
inline constexpr Option kReplicaSshOption{"--ssh-config", "FILE",
                                          "Use this in place of your ssh configuration"};
inline constexpr Option kReplicaTimeoutOption{
    "--timeout", "DURATION", "How long a file system or the far end may be silent (default: 2m)"};

// The far end that the positional argument `name` and the three options above give.
[[nodiscard]] Result<std::unique_ptr<replica::Store>> store_of(Disk& disk, const Arguments& arguments,
                                                               std::string_view name);

// The argument `name`, which must be a folder of this machine.
[[nodiscard]] Result<std::string> local_folder_of(const Arguments& arguments, std::string_view name);

// Whether it is `outer` or lies below it. Neither need exist.
bool lies_in(const std::string& folder, const std::string& outer);

Command checkpoint_replicate_command();

}  // namespace backstay
