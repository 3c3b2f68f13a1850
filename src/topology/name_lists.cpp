#include "topology/name_lists.h"

#include <algorithm>
#include <numeric>

#include "base/hosts.h"
#include "base/text.h"
#include "topology/source_text.h"
#include "topology/topology.h"

namespace backstay::topology {
namespace {

constexpr auto kAbsent = std::string_view::npos;
constexpr std::size_t kTooMany = kMostNodes + 1;

// Slurm parts items at commas and spaces, and skips empty ones.
std::string_view take_item(std::string_view& list) {
  const auto parts = [](char c) { return c == ',' || is_space(c); };
  while (!list.empty() && parts(list.front())) list.remove_prefix(1);
  std::size_t size = 0;
  for (bool inside = false; size < list.size() && (inside || !parts(list[size])); ++size) {
    if (list[size] == '[' || list[size] == ']') inside = list[size] == '[';
  }
  const auto item = list.substr(0, size);
  list.remove_prefix(size);
  return item;
}

Result<std::size_t> count_range(std::string_view range) {
  const auto dash = range.find('-');
  const auto first = parse_u64(range.substr(0, dash));
  const auto last = dash == kAbsent ? first : parse_u64(range.substr(dash + 1));
  if (!first || !last) return fail("expected a number or a range such as 1-8, found \"{}\"", excerpt(range));
  if (*last < *first) return fail("{} runs backwards", excerpt(range));
  return std::min<std::size_t>(*last - *first, kTooMany) + 1;
}

Result<std::size_t> count_bracket(std::string_view ranges) {
  std::size_t count = 0;
  for (std::size_t start = 0; start <= ranges.size() && count < kTooMany;) {
    const auto range = ranges.substr(start, ranges.find(',', start) - start);
    const auto numbers = count_range(range);
    if (!numbers) return numbers;
    count += *numbers;
    start += range.size() + 1;
  }
  return count;
}

Result<std::size_t> count_item(std::string_view item) {
  std::size_t count = 1;
  for (auto open = item.find_first_of("[]"); open != kAbsent; open = item.find_first_of("[]")) {
    const auto close = item.find_first_of("[]", open + 1);
    if (item[open] == ']') return fail("a ] has no [");
    if (close == kAbsent || item[close] == '[') return fail("a [ is not closed");
    const auto numbers = count_bracket(item.substr(open + 1, close - open - 1));
    if (!numbers) return numbers;
    count = std::min(count * *numbers, kTooMany);
    item.remove_prefix(close + 1);
  }
  return count;
}

}  // namespace

Result<std::size_t> count_listed(std::string_view list) {
  std::size_t count = 0;
  auto rest = list;
  for (auto item = take_item(rest); !item.empty(); item = take_item(rest)) {
    const auto names = count_item(item);
    if (!names) return fail("bad host range \"{}\": {}", excerpt(item), names.error().message);
    count += *names;
    if (count > kMostNodes)
      return fail("\"{}\" expands to more than {} names", excerpt(list), with_commas(kMostNodes));
  }
  return count;
}

Result<std::vector<std::string>> expand_listed(std::string_view list) {
  if (const auto count = count_listed(list); !count) return fail(count.error());
  std::vector<std::string> names;
  for (auto item = take_item(list); !item.empty(); item = take_item(list)) {
    auto some = contains(item, "[") ? expand_host_list(item) : std::vector{std::string(item)};
    if (!some) return fail("bad host range \"{}\": it does not give host names", excerpt(item));
    std::ranges::move(*some, std::back_inserter(names));
  }
  return names;
}

std::vector<std::size_t> natural_order(const std::vector<std::string>& names) {
  std::vector<std::size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, natural_less, [&](std::size_t i) { return std::string_view(names[i]); });
  return order;
}

std::size_t NameNumbers::add(std::string_view name) {
  if (const auto known = find(name)) return *known;
  numbers_.emplace(name, names_.size());
  names_.emplace_back(name);
  return names_.size() - 1;
}

std::optional<std::size_t> NameNumbers::find(std::string_view name) const {
  const auto found = numbers_.find(name);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace backstay::topology
