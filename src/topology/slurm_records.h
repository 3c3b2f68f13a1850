#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "topology/name_lists.h"
#include "topology/topology.h"

namespace backstay::topology {

// A switch, a block or a ring, as topology.conf or topology.yaml gives it.
struct SlurmRecord {
  std::string place;  // "file:line"
  std::string name;
  std::string nodes;  // host lists
  std::string switches;
};

struct BlockSizes {
  std::string place;
  std::vector<std::string> sizes;  // empty if none were given
};

// Each gives a draft for finish_forest().
[[nodiscard]] Result<Topology> draft_tree(const std::vector<SlurmRecord>& records, const std::string& path);
[[nodiscard]] Result<Topology> draft_blocks(const std::vector<SlurmRecord>& records, const BlockSizes& sizes,
                                            const std::string& path);
// Each record is a root of its own. `noun` is "ring" or "torus".
[[nodiscard]] Result<Topology> draft_islands(const std::vector<SlurmRecord>& records, std::string_view noun,
                                             const std::string& path);

// What those share.

// Refuses a missing or repeated name, a bad range, and lists that add up to millions. Expands nothing.
[[nodiscard]] Result<NameNumbers> check_records(const std::vector<SlurmRecord>& records,
                                                std::string_view noun);
// The record's nodes, by their numbers in `nodes`.
[[nodiscard]] Result<std::vector<std::size_t>> number_nodes(const SlurmRecord& record, NameNumbers& nodes);
// A leaf for each record, in order, even if it is empty. A node that several list stays with the first.
[[nodiscard]] Result<Topology> draft_leaves(const std::vector<SlurmRecord>& records, std::string_view noun,
                                            DomainKind kind, const std::string& path);

}  // namespace backstay::topology
