#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "formats/yaml.h"
#include "topology/slurm_records.h"

namespace backstay::topology {

// Of the entry of topology.yaml that has this name, or of the cluster's default. A draft for finish_forest().
[[nodiscard]] Result<Topology> draft_slurm_yaml(std::string_view text, const std::string& path,
                                                const std::string& name);

// The scalar under a key, or those of a list there, joined by commas. Empty if there is none.
std::string listed_under(const Yaml& map, std::string_view key);

// The nodes of a torus in an order in which each is next to the one before.
[[nodiscard]] Result<std::string> snake_through(const Yaml& torus, const std::string& path);

}  // namespace backstay::topology
