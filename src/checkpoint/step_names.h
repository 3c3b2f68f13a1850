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

// As in "step12", "step-12", "step_12" or "step=12". Only the last `word` in the name counts, and case
// matters.
std::optional<std::uint64_t> number_after_word(std::string_view name, std::string_view word);

// Every name in `path` is heeded, so it should begin no higher than the folder that was asked about.
NamedSave save_named_by(std::string_view path, bool is_folder);

}  // namespace backstay::ckpt
