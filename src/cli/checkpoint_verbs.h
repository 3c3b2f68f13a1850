#pragma once

#include "checkpoint/inventory.h"
#include "cli/disk_watch.h"

namespace backstay {

// In checkpoint_inspect.cpp.
Command checkpoint_list_command();
Command checkpoint_verify_command();
[[nodiscard]] Result<ckpt::Inventory> inventory_of(DiskWatch& watch, const std::string& path,
                                                   ckpt::Reach reach);
[[nodiscard]] Result<std::optional<std::uint64_t>> step_in(const Arguments& arguments,
                                                           std::string_view option);
// On a terminal, a line that the next call replaces. An empty one clears it.
void show_progress(const Console& console, std::string_view text);

// In checkpoint_change.cpp.
Command checkpoint_prune_command();
Command checkpoint_revoke_command();

// In checkpoint_export.cpp.
Command checkpoint_export_command();

}  // namespace backstay
