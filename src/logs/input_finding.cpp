#include <set>

#include "base/words.h"
#include "logs/input.h"

namespace backstay {

Result<Inputs> find_inputs(const std::vector<std::string>& paths) {
  Inputs inputs;
  std::set<std::string> seen;
  for (const std::string& root : paths) {
    auto list = list_files(root);
    if (!list) return fail(list.error());
    for (std::string& path : list->paths) {
      if (paths.size() > 1 && !seen.insert(path).second) continue;
      const bool named_itself = path == root;
      const auto root_bytes =
          named_itself ? path.rfind('/') + 1 : root.size() + (root.ends_with('/') ? 0 : 1);
      std::string name = paths.size() == 1 && !named_itself ? path.substr(root_bytes) : path;
      inputs.files.push_back({.path = std::move(path),
                              .root_bytes = root_bytes,
                              .is_argument = named_itself,
                              .name = std::move(name)});
    }
    inputs.warnings.insert(inputs.warnings.end(), list->warnings.begin(), list->warnings.end());
  }
  return inputs;
}

void leave_out(const Inputs& others, Inputs& inputs) {
  std::set<std::string_view> names;
  std::set<std::string> paths;
  for (const Origin& file : others.files) {
    names.insert(last_name(file.path));
    paths.insert(real_path(file.path));
  }
  std::erase_if(inputs.files, [&](const Origin& file) {
    return names.contains(last_name(file.path)) && paths.contains(real_path(file.path));
  });
}

}  // namespace backstay
