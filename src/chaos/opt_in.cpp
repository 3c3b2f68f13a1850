#include "chaos/opt_in.h"

#include <filesystem>

#include "base/text.h"
#include "os/file_status.h"
#include "os/files.h"
#include "os/in_place.h"
#include "os/machine.h"

namespace backstay::chaos {

Result<void> check_node_opted_in(std::string_view kind) {
  std::string path = environment_value("BACKSTAY_CHAOS_ALLOW");
  if (path.empty()) path = "/etc/backstay/chaos.allow";
  const auto strategy = kind.substr(0, kind.find('.'));
  const std::string allowed = read_file(path, 1 << 16).value_or("");
  for (const std::string_view line : split(allowed, '\n')) {
    if (const auto word = trim(line.substr(0, line.find('#'))); word == kind || word == strategy) return {};
  }
  return fail("{} has not opted in; add a line \"{}\" to {}", own_host_name(), kind, path);
}

Result<void> check_folder_opted_in(const std::string& folder) {
  if (!is_folder(folder)) return fail("{}: is no folder", folder);
  const std::filesystem::path real = real_path(folder);
  for (auto at = real; on_one_file_system(at, real); at = at.parent_path()) {
    if (modified_time(at / ".backstay-chaos")) return {};
    if (at == at.parent_path()) break;
  }
  return fail("{} has not opted in; create the file .backstay-chaos in it", folder);
}

}  // namespace backstay::chaos
