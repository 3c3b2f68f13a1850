#include "base/hosts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxHosts = 1'000'000;
constexpr std::size_t kMaxNameLength = 253;
constexpr auto kNone = std::string_view::npos;

std::string_view take_digits(std::string_view& text) {
  const auto digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// Expands the first bracket of `rest` after `prefix`, and the others by recursion.
bool expand_item(const std::string& prefix, std::string_view rest, std::vector<std::string>& hosts) {
  const auto open = rest.find('[');
  if (prefix.size() > kMaxNameLength) return false;
  if (open == kNone) {
    hosts.push_back(prefix + std::string(rest));
    return hosts.size() <= kMaxHosts && is_host_name(hosts.back());
  }
  const auto close = rest.find(']', open);
  if (close == kNone) return false;
  for (const auto range : split(rest.substr(open + 1, close - open - 1), ',')) {
    const auto bounds = split(range, '-');
    const auto first = parse_u64(bounds.front());
    const auto last = parse_u64(bounds.back());
    if (bounds.size() > 2 || !first || !last || *last < *first || *last - *first > kMaxHosts) return false;
    for (std::uint64_t step = 0; step <= *last - *first; ++step) {
      const auto head =
          fmt::format("{}{}{:0{}}", prefix, rest.substr(0, open), *first + step, bounds.front().size());
      if (!expand_item(head, rest.substr(close + 1), hosts)) return false;
    }
  }
  return true;
}

// Of the names that an item stands for, or one more than the limit. Its syntax is checked as it is expanded.
std::uint64_t count_names(std::string_view item) {
  std::uint64_t count = 1;
  for (auto open = item.find('['); open != kNone && count <= kMaxHosts; open = item.find('[')) {
    const auto ranges = item.substr(open + 1, item.find(']', open) - open - 1);
    std::uint64_t numbers = 0;
    for (const auto range : split(ranges, ',')) {
      const auto bounds = split(range, '-');
      const auto span = parse_u64(bounds.back()).value_or(0) - parse_u64(bounds.front()).value_or(0);
      numbers += std::min<std::uint64_t>(span, kMaxHosts) + 1;
    }
    count *= std::min<std::uint64_t>(numbers, kMaxHosts + 1);
    item.remove_prefix(open + 1 + ranges.size());
  }
  return count;
}

struct NumberedName {
  std::string_view before;
  std::string_view digits;
  std::string_view after;
};

NumberedName split_at_last_number(std::string_view name) {
  const auto last = name.find_last_of("0123456789");
  if (last == kNone) return {name, {}, {}};
  const auto first = name.find_last_not_of("0123456789", last) + 1;
  return {name.substr(0, first), name.substr(first, last + 1 - first), name.substr(last + 1)};
}

bool is_next(std::string_view previous, std::string_view next) {
  const auto number = parse_u64(previous);
  return number && fmt::format("{:0{}}", *number + 1, previous.size()) == next;
}

std::string format_ranges(const std::vector<std::string_view>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && is_next(numbers[last], numbers[last + 1])) ++last;
    ranges.push_back(last == first ? std::string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return numbers.size() == 1 ? ranges.front() : "[" + join(ranges, ",") + "]";
}

}  // namespace

bool is_host_name(std::string_view text) {
  return !text.empty() && text.size() <= kMaxNameLength && is_alnum(text.front()) && is_alnum(text.back()) &&
         std::ranges::all_of(text, [](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; });
}

std::string short_host_name(std::string_view name) {
  name = trim(name);
  const bool is_address = name.find_first_not_of("0123456789.") == kNone;
  return lower(is_address ? name : name.substr(0, name.find('.')));
}

bool same_host(std::string_view a, std::string_view b) {
  if (short_host_name(a) != short_host_name(b)) return false;
  const auto dotted = [](std::string_view name) {
    return lower(trim(name)) + (name.ends_with('.') ? "" : ".");
  };
  return dotted(a).starts_with(dotted(b)) || dotted(b).starts_with(dotted(a));
}

bool natural_less(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      const auto x = take_digits(a);
      const auto y = take_digits(b);
      if (x != y) return x.size() != y.size() ? x.size() < y.size() : x < y;
    } else {
      if (a.front() != b.front()) return a.front() < b.front();
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.size() < b.size();
}

std::optional<std::vector<std::string>> expand_host_list(std::string_view list) {
  std::vector<std::string> hosts;
  bool in_brackets = false;
  for (std::size_t start = 0, end = 0; end <= list.size(); ++end) {
    if (end == list.size() || (list[end] == ',' && !in_brackets)) {
      const auto item = list.substr(start, end - start);
      if (hosts.size() + count_names(item) > kMaxHosts || !expand_item("", item, hosts)) return std::nullopt;
      start = end + 1;
    } else if (list[end] == '[' || list[end] == ']') {
      in_brackets = list[end] == '[';
    }
  }
  return hosts;
}

std::vector<std::string> compress_host_list(std::vector<std::string> hosts) {
  std::ranges::sort(hosts, natural_less);
  std::vector<std::string> items;
  for (std::size_t i = 0; i < hosts.size();) {
    const auto first = split_at_last_number(hosts[i]);
    std::vector<std::string_view> numbers{first.digits};
    // A number past 64 bits cannot stand in a range.
    for (++i; i < hosts.size() && parse_u64(first.digits); ++i) {
      const auto next = split_at_last_number(hosts[i]);
      if (next.before != first.before || next.after != first.after || !parse_u64(next.digits)) break;
      numbers.push_back(next.digits);
    }
    items.push_back(fmt::format("{}{}{}", first.before, format_ranges(numbers), first.after));
  }
  return items;
}

}  // namespace backstay
