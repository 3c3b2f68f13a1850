#include "logs/wrapping.h"

#include <algorithm>
#include <array>

#include "logs/header.h"
#include "logs/job_prefix.h"

namespace backstay {
namespace {

constexpr std::size_t kLeastWidth = 60;
constexpr std::size_t kMostWidth = 260;
constexpr std::size_t kLinesTried = 400;
constexpr std::size_t kBytesTried = 16 << 10;

}  // namespace

std::size_t columns_of(std::string_view line) {
  const auto starts_character = [](char c) { return (static_cast<unsigned char>(c) & 0xC0) != 0x80; };
  return static_cast<std::size_t>(std::ranges::count_if(line, starts_character));
}

bool starts_anew(std::string_view text) {
  Header header;
  const JobLine line = peel_prefixes(text);
  return line.message.size() < text.size() || text.starts_with("srun: ") || text.starts_with("slurmstepd") ||
         text.starts_with("Traceback ") || parse_header(text, {}, header);
}

std::size_t wrapped_width(std::string_view text) {
  // Nearly every log is ruled out by its first line.
  if (const auto first = text.substr(0, text.find('\n')); first.size() > 3 * kMostWidth) return 0;
  if (Header header; parse_header(text.substr(0, text.find('\n')), {}, header) && !header.host.empty())
    return 0;
  // The test below is too slow for the thousands of BMC logs of a fleet.
  const auto is_in_text = [&](std::string_view word) { return contains(text.substr(0, kBytesTried), word); };
  if (std::ranges::none_of(std::array{"[rank", "NCCL", "torch", "Traceback"}, is_in_text)) return 0;
  std::vector<std::string_view> lines;
  for (Scanner s{text}; !s.rest.empty() && lines.size() < kLinesTried; s.skip('\n')) {
    const auto line = s.take(s.rest.find('\n'));
    lines.push_back(line.ends_with('\r') ? line.substr(0, line.size() - 1) : line);
    if (line.size() > kMostWidth && columns_of(line) > kMostWidth + 1) return 0;
  }
  if (lines.empty()) return 0;
  const std::size_t width = columns_of(std::ranges::max(lines, {}, columns_of));
  std::size_t full = 0;
  std::size_t continued = 0;
  for (std::size_t i = 0; width >= kLeastWidth && i + 1 < lines.size(); ++i) {
    if (columns_of(lines[i]) != width) continue;
    ++full;
    // The rows of a table are of one width too, but they start alike.
    if (!starts_anew(lines[i + 1]) && lines[i + 1].substr(0, 1) != lines[i].substr(0, 1)) ++continued;
  }
  if (continued < 2 || continued * 4 < full * 3) return 0;
  const auto is_jobs = [&](auto line) { return columns_of(line) == width && peel_prefixes(line).is_marked; };
  return std::ranges::any_of(lines, is_jobs) ? width : 0;
}

}  // namespace backstay
