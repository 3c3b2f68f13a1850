#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "chaos/kind.h"
#include "os/system_files.h"

// Who uses a target that many may share, as their descriptors show it at this moment. No file of theirs is
// touched, since one may hang on its server. Only root sees other users' processes.
namespace backstay::chaos {

using Users = std::set<int>;

// Those with a descriptor whose link fits: "socket:[123]", "/dev/infiniband/uverbs0".
Users users_of_files(const SystemFiles& files, const std::function<bool(const std::string&)>& fits);
// "mlx5_0"
Users users_of_rdma_device(const SystemFiles& files, const std::string& device);
// Each folder is a path without links.
Users users_of_folder(const SystemFiles& files, const std::string& folder);
// By whichever of its mounts, in whichever mount namespace.
[[nodiscard]] Result<Users> writers_to_volume_of(const SystemFiles& files, const std::string& folder);

// Makes them the survey's count, and names a few in a note. It leaves out backstay chaos's own processes.
// The count is at least one: a fault is meant for somebody, who may have nothing open just now.
void count_users(const SystemFiles& files, const Users& users, std::string_view target, Survey& survey);

}  // namespace backstay::chaos
