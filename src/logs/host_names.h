#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace backstay {

struct NamedSource {
  std::string_view host;  // as its records name it; may be empty
  std::string_view path;
  std::size_t root_bytes = 0;  // see Origin
};

// The host of each source: the one it names, or else its folder's or its file's; empty if there is none. The
// spellings of one host (letter case, domain) become one. Names in `known`, and those that records give, are
// preferred to other parts of a path.
std::vector<std::string> resolve_hosts(const std::vector<NamedSource>& sources,
                                       const std::vector<std::string>& known);

}  // namespace backstay
