#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "topology/source_kind.h"
#include "topology/topology.h"

namespace backstay::topology {

// Of `kubectl get nodes`, in JSON or YAML. A draft for finish_forest(). `labels` as in ReadOptions.
[[nodiscard]] Result<Topology> draft_from_labels(const std::string& text, SourceKind kind,
                                                 const std::string& path,
                                                 const std::vector<std::string>& labels);

}  // namespace backstay::topology
