#pragma once

#include <tsl/robin_map.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay::topology {

// Slurm's host lists, of nodes or of switches, with the cause of a refusal. Errors name no file.

// Checks the ranges, and expands none. At most kMostNodes.
[[nodiscard]] Result<std::size_t> count_listed(std::string_view list);
// In the list's order. A name without a range is taken as it is.
[[nodiscard]] Result<std::vector<std::string>> expand_listed(std::string_view list);

// The places of the names, with n2 before n10.
std::vector<std::size_t> natural_order(const std::vector<std::string>& names);

// Numbers names in the order in which they come.
class NameNumbers {
 public:
  std::size_t add(std::string_view name);
  std::optional<std::size_t> find(std::string_view name) const;
  const std::vector<std::string>& names() const { return names_; }
  std::size_t size() const { return names_.size(); }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the map looks for this name
  };

  tsl::robin_map<std::string, std::size_t, Hash, std::equal_to<>> numbers_;
  std::vector<std::string> names_;
};

}  // namespace backstay::topology
