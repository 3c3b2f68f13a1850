#include "chaos/checkpoint_original.h"

#include "base/text.h"

namespace backstay::chaos {
namespace {

// The undo writes these bytes into a checkpoint.
bool is_possible_damage(const KeptOriginal& kept) {
  if (kept.bytes.empty() || kept.offset > kept.file.size_bytes) return false;
  const std::uint64_t to_end = kept.file.size_bytes - kept.offset;
  if (kept.how == "truncate") return kept.bytes.size() == to_end;
  return kept.bytes.size() <= to_end &&
         (kept.how == "zero" || (kept.how == "flip" && kept.bytes.size() == 1));
}

}  // namespace

std::string KeptOriginal::damaged_bytes() const {
  if (how == "truncate") return "";
  std::string changed(how == "zero" ? bytes.size() : 1, '\0');
  if (how == "flip" && !bytes.empty()) changed[0] = static_cast<char>(bytes[0] ^ 0x40);
  return changed;
}

std::string original_text(const KeptOriginal& kept) {
  const StoredFile& file = kept.file;
  return fmt::format("1 {} {} {} {} {} {}\n{}{}{}", kept.how, file.inode, file.size_bytes,
                     static_cast<std::uint64_t>(file.accessed_ns),
                     static_cast<std::uint64_t>(file.modified_ns), kept.offset, file.path, '\0', kept.bytes);
}

std::optional<KeptOriginal> parse_original(std::string_view text) {
  const std::size_t line_end = text.find('\n');
  const std::size_t path_end = text.find('\0');
  const auto words = split(text.substr(0, line_end), ' ');
  std::vector<std::uint64_t> numbers;
  for (const auto word : words)
    if (const auto number = parse_u64(word)) numbers.push_back(*number);
  if (words.size() != 7 || numbers.size() != 6 || numbers[0] != 1 || path_end == std::string::npos ||
      path_end < line_end)
    return std::nullopt;
  KeptOriginal kept{.how = std::string(words[1]),
                    .file = {.path = std::string(text.substr(line_end + 1, path_end - line_end - 1)),
                             .inode = numbers[1],
                             .size_bytes = numbers[2],
                             .accessed_ns = static_cast<std::int64_t>(numbers[3]),
                             .modified_ns = static_cast<std::int64_t>(numbers[4])},
                    .offset = numbers[5],
                    .bytes = std::string(text.substr(path_end + 1))};
  if (!is_possible_damage(kept)) return std::nullopt;
  return kept;
}

}  // namespace backstay::chaos
