#pragma once

#include <string>
#include <string_view>

#include "health/host_mount_table.h"
#include "os/system_files.h"

// Which mount a path is on. Each path is absolute, and has no links.
namespace backstay::chaos {

// A folder lies within itself.
bool lies_within(std::string_view path, std::string_view folder);

std::string own_mountinfo(const SystemFiles& files);
// The path need not exist. The mount is empty if none holds it, as in a chroot. Unlike st_dev, its device is
// the same for all subvolumes of a Btrfs pool.
health::host::Mount mount_holding(std::string_view mountinfo, std::string_view path);

}  // namespace backstay::chaos
