#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace backstay::chaos {

// A Kubernetes node or pod opts in with this label set to "true", and a Slurm node with this feature.
inline constexpr std::string_view kOptInLabel = "backstay/chaos";
inline constexpr std::string_view kOptInFeature = "backstay-chaos";

// /etc/backstay/chaos.allow, or $BACKSTAY_CHAOS_ALLOW, must have a line with the kind or its strategy.
[[nodiscard]] Result<void> check_node_opted_in(std::string_view kind);
// It, or a folder above it on its file system, must hold a file ".backstay-chaos".
[[nodiscard]] Result<void> check_folder_opted_in(const std::string& folder);

}  // namespace backstay::chaos
