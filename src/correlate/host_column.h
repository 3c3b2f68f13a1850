#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/table.h"

namespace backstay {

using ShortNames = std::set<std::string, std::less<>>;  // see short_host_name()

struct HostColumn {
  std::size_t index = 0;
  std::size_t matches = 0;  // how many of the known hosts it names
};

// The column that names most of the `known` hosts; failing that, one that is headed like a host column or, as
// the first, holds nothing but different host names.
std::optional<HostColumn> find_host_column(const Table& table, const ShortNames& known);

// One host, or those of a list such as n[001-004]. None for a blank.
std::vector<std::string> hosts_in_cell(std::string_view cell);

// The host whose file this is, going by the path: inv/n1.json, inv/n1/firmware.json, n1.members.jsonl.
std::string host_of_file(std::string_view path, std::string_view root, const ShortNames& known);

}  // namespace backstay
