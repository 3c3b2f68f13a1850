#pragma once

#include "checkpoint/inventory.h"
#include "formats/json_writer.h"
#include "view/page.h"

namespace backstay::ckpt {

// A member that is null where the count is not known.
void add_count(JsonWriter& json, std::string_view key, std::optional<std::uint64_t> count);

// kComplete is the best that reading only trailers can show.
enum class Soundness : std::uint8_t { kComplete, kSound, kDamaged, kUnknown, kGone };

std::string_view to_word(Soundness soundness);  // "complete", "sound", "damaged", "unknown", "gone"

// By the worst thing in it: kDamaged, kUnknown or kSound. It is kUnknown also where nothing was examined, or
// where no checkpoint of a root counts.
Soundness status_of(const Inventory& inventory);

// The members `checkpoints`, `folders` and `unreadable`, of holdings that were examined to that depth.
void write_inventory(const Inventory& inventory, Depth depth, JsonWriter& json);
void write_inventory(const Inventory& inventory, Depth depth, Time now, Page& page);

// What follows from verifying every byte.
void write_verdict(const Inventory& inventory, Page& page);

}  // namespace backstay::ckpt
