#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/hosts.h"
#include "base/text.h"

namespace backstay {

// "n[001-150],gpu7", cut short for a reader where the names do not fold well.
inline std::string folded(std::vector<std::string> names, std::size_t longest = 200) {
  std::ranges::sort(names, natural_less);
  const std::size_t all = names.size();
  for (;; names.resize(names.size() * 3 / 4)) {
    std::string list = join(compress_host_list(names), ",");
    if (list.size() > longest && names.size() > 1) continue;
    return names.size() == all ? list : list + " and " + with_commas(all - names.size()) + " more";
  }
}

}  // namespace backstay
