#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/stored_file.h"

namespace backstay::chaos {

// What checkpoint.corrupt keeps of a file for the undo.
struct KeptOriginal {
  std::string how;
  StoredFile file;
  std::uint64_t offset = 0;
  std::string bytes;

  // What takes their place.
  std::string damaged_bytes() const;
};

// A line "1 HOW INODE SIZE ACCESSED_NS MODIFIED_NS OFFSET", the path, a NUL, and the bytes.
std::string original_text(const KeptOriginal& kept);
// Nothing unless the damage is of a known kind, and lies within the file.
std::optional<KeptOriginal> parse_original(std::string_view text);

}  // namespace backstay::chaos
