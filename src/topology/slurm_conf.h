#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "topology/topology.h"

namespace backstay::topology {

using IncludeReader = std::function<Result<std::string>(const std::string& path)>;

// Whether a line starts as one of topology.conf does.
bool is_slurm_conf_line(std::string_view line);

// Of topology.conf, or the output of `scontrol show topology`. A draft for finish_forest().
[[nodiscard]] Result<Topology> draft_slurm_conf(std::string_view text, const std::string& path,
                                                const IncludeReader& read_included);

}  // namespace backstay::topology
