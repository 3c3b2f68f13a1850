#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What the names of another program's files say of the save that wrote them.
namespace backstay::ckpt {

// Files with equal values were written by one save.
struct NamedSave {
  std::string place;
  std::optional<std::uint64_t> step;

  bool operator==(const NamedSave&) const = default;
};

// Every name in `path` is heeded, so it should begin no higher than the folder that was asked about.
NamedSave save_named_by(std::string_view path, bool is_folder);

}  // namespace backstay::ckpt
