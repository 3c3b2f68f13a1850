#pragma once

#include "checkpoint/inventory.h"
#include "formats/json_writer.h"
#include "view/page.h"

namespace backstay::ckpt {

// "812 B", "4.0 KiB", "1.5 GiB"
std::string format_size(std::uint64_t bytes);

// By the worst thing in it: "damaged", "unknown" (also where nothing was examined) or "sound".
std::string_view status_of(const Inventory& inventory);

// The members `checkpoints`, `folders` and `unreadable`, of holdings that were examined to that depth.
void write_inventory(const Inventory& inventory, Depth depth, JsonWriter& json);
void write_inventory(const Inventory& inventory, Depth depth, Time now, Page& page);

// What follows from verifying every byte.
void write_verdict(const Inventory& inventory, Page& page);

}  // namespace backstay::ckpt
