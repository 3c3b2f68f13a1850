#include "logs/flight_ranks.h"

#include <fmt/format.h>

#include "base/text.h"
#include "logs/scanner.h"

namespace backstay {
namespace {

constexpr auto kNowhere = std::string_view::npos;

std::optional<std::uint32_t> take_rank(Scanner& s) {
  const auto rank = parse_u64(s.take_while(is_digit));
  if (!rank || *rank >= kMaxRanks) return std::nullopt;
  return static_cast<std::uint32_t>(*rank);
}

std::optional<std::uint32_t> after_the_word_rank(std::string_view name) {
  const auto at = name.rfind("rank");
  if (at == kNowhere) return std::nullopt;
  Scanner s{name.substr(at + 4)};
  s.take_while([](char c) { return c == '_' || c == '-' || c == '.' || c == '='; });
  return take_rank(s);
}

std::optional<std::uint32_t> trailing_number(std::string_view name) {
  for (auto dot = name.rfind('.'); dot != kNowhere && dot + 1 < name.size() && is_letter(name[dot + 1]);
       dot = name.rfind('.')) {
    name = name.substr(0, dot);
  }
  Scanner s{name.substr(name.find_last_not_of("0123456789") + 1)};
  return take_rank(s);
}

}  // namespace

std::vector<std::uint32_t> expand_ranks(std::string_view list) {
  std::vector<std::uint32_t> ranks;
  for (Scanner s{list};;) {
    s.take_while([](char c) { return c == '[' || c == ']' || c == ',' || is_space(c); });
    if (s.rest.empty()) return ranks;
    const auto first = take_rank(s);
    const auto last = s.skip('-') ? take_rank(s) : first;
    const auto step = s.skip(':') ? take_rank(s) : std::optional(1U);
    if (!first || !last || !step || *step == 0) return {};
    for (std::uint32_t rank = *first; rank <= *last; rank += *step) ranks.push_back(rank);
    if (ranks.size() >= kMaxRanks) return {};
  }
}

std::string compress_ranks(std::span<const std::uint32_t> ranks) {
  std::string list;
  while (!ranks.empty()) {
    const std::uint32_t step = ranks.size() > 1 && ranks[1] > ranks[0] ? ranks[1] - ranks[0] : 1;
    std::size_t run = 1;
    while (run < ranks.size() && ranks[run] == ranks[run - 1] + step) ++run;
    if (run < 4 && step > 1) run = 1;
    list += fmt::format("{}{}", list.empty() ? "" : ",", ranks[0]);
    if (run > 1) list += fmt::format("-{}", ranks[run - 1]);
    if (run > 1 && step > 1) list += fmt::format(":{}", step);
    ranks = ranks.subspan(run);
  }
  return list;
}

std::vector<std::uint32_t> ranks_in_path(std::string_view path) {
  const std::string lowered = lower(path);
  const auto parts = split(lowered, '/');
  const std::string_view folder = parts.size() > 1 ? parts[parts.size() - 2] : "";
  std::vector<std::uint32_t> ranks;
  for (const auto rank :
       {after_the_word_rank(parts.back()), after_the_word_rank(folder), trailing_number(parts.back())}) {
    if (rank) ranks.push_back(*rank);
  }
  return ranks;
}

}  // namespace backstay
