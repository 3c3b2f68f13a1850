#include "topology/source_text.h"

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"
#include "formats/archive.h"
#include "os/files.h"

namespace backstay::topology {
namespace {

constexpr std::size_t kMostBytes = 1U << 30;

Result<std::string> unpack(std::string_view archive) {
  std::vector<Result<std::string>> members;
  MemoryStream nothing("");
  const auto read = for_each_member(archive, nothing, [&](const ArchiveMember& member) {
    if (members.size() < 2 && !member.name.starts_with("__MACOSX/")) {
      members.push_back(read_all(member.content, kMostBytes));
    }
  });
  if (!read) return fail(read.error());
  if (members.size() != 1) return fail("is an archive, but not of one file; unpack it first");
  return std::move(members.front());
}

// "\x1B[4m" and its like.
std::string without_colours(std::string_view text) {
  std::string plain;
  for (auto at = text.find("\x1B["); at != std::string_view::npos; at = text.find("\x1B[")) {
    plain += text.substr(0, at);
    text.remove_prefix(std::min(text.find_first_not_of("0123456789;", at + 2), text.size() - 1) + 1);
  }
  return plain.append(text);
}

Result<std::string> to_text(std::string bytes) {
  if (const auto encoding = detect_encoding(bytes); encoding != Encoding::kBytes) {
    std::string text;
    append_utf16(text, bytes, encoding);
    bytes = std::move(text);
  }
  if (bytes.starts_with(kByteOrderMark)) bytes.erase(0, kByteOrderMark.size());
  bytes.erase(bytes.find_last_not_of(std::string_view("\0\x1A", 2)) + 1);  // padding, and DOS's end of file
  if (std::string_view(bytes).substr(0, 4096).find('\0') != std::string_view::npos)
    return fail("is a binary file; expected text");
  if (contains(bytes, "\u00A0")) bytes = replace_all(bytes, "\u00A0", " ");  // pasted from a web page
  return contains(bytes, "\x1B[") ? without_colours(bytes) : std::move(bytes);
}

}  // namespace

Result<std::string> read_source_text(const std::string& path) {
  if (is_folder(path)) return fail("{}: is a folder; expected a file", path);
  auto text = read_file(path, kMostBytes);
  if (!text) return text;
  if (is_archive(*text)) text = unpack(*text);
  if (text) text = to_text(std::move(*text));
  if (!text) return fail("{}: {}", path, text.error().message);
  return text;
}

TextLines::TextLines(std::string_view text)
    : rest_(text), end_(contains(trim_right(text), "\n") || !contains(text, "\r") ? '\n' : '\r') {}

bool TextLines::next(std::string_view& line) {
  if (rest_.empty()) return false;
  line = rest_.substr(0, rest_.find(end_));
  rest_.remove_prefix(std::min(rest_.size(), line.size() + 1));
  while (line.ends_with('\r')) line.remove_suffix(1);
  // Files that were joined may have one each.
  while (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  ++number_;
  return true;
}

std::size_t line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'));
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 70;
  return printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t kShown = 3;
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(names.size(), kShown); ++i) shown.push_back(names[i]);
  if (names.size() <= kShown) return join(shown, ", ");
  return fmt::format("{} and {} more", join(shown, ", "), with_commas(names.size() - kShown));
}

}  // namespace backstay::topology
