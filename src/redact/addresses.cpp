#include "redact/addresses.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxAddressBytes = 64;
constexpr std::size_t kVersionReach = 48;
constexpr auto kNone = std::string_view::npos;

// The start of `text` that is hex digits and `joint`, if a word ends there.
std::string_view hex_run(std::string_view text, char joint) {
  text = text.substr(0, kMaxAddressBytes);
  const auto* end = std::ranges::find_if_not(text, [&](char c) { return is_hex(c) || c == joint; });
  auto run = text.substr(0, end - text.begin());
  if (end != text.end() && is_alnum(*end))
    run = run.substr(0, run.rfind(joint) == kNone ? 0 : run.rfind(joint));
  if (run.ends_with(joint) && !run.ends_with("::")) run.remove_suffix(1);
  return run;
}

std::string digits_of(std::string_view text) {
  std::string digits = lower(text);
  std::erase_if(digits, [](char c) { return !is_hex(c); });
  return digits;
}

// `model` with other digits, in its own case.
std::string respell(std::string_view model, std::string_view digits) {
  const bool upper = std::ranges::any_of(model, is_upper);
  std::string text(model);
  for (char& c : text) {
    if (!is_hex(c)) continue;
    c = upper && is_letter(digits.front()) ? static_cast<char>(digits.front() - 'a' + 'A') : digits.front();
    digits.remove_prefix(1);
  }
  return text;
}

bool is_placeholder(std::string_view digits) {
  return digits.find_first_not_of('0') == kNone || digits.find_first_not_of('f') == kNone;
}

// udev names a USB adapter, such as the link to a BMC, after its address: "enx3cecef123456".
std::string_view mac_in_interface(std::string_view text) {
  if (!text.starts_with("enx")) return {};
  text.remove_prefix(3);
  const auto word = text.substr(0, std::ranges::find_if_not(text, is_alnum) - text.begin());
  return word.size() == 12 && std::ranges::all_of(word, is_hex) ? word : "";
}

bool is_private(std::uint32_t address) {
  return address >> 24 == 10 || address >> 20 == 0xAC1 || address >> 16 == 0xC0A8;
}

// Takes it off the front. A leading zero marks a version, such as 7.00.00.171.
std::optional<std::uint32_t> take_ipv4(std::string_view& text) {
  std::uint32_t address = 0;
  for (int part = 0; part < 4; ++part) {
    if (part > 0 && !text.starts_with('.')) return std::nullopt;
    text.remove_prefix(part > 0 ? 1 : 0);
    const auto digits = text.substr(0, std::ranges::find_if_not(text, is_digit) - text.begin());
    const auto number = parse_u64(digits);
    if (!number || *number > 255 || (digits.size() > 1 && digits.front() == '0')) return std::nullopt;
    address = address << 8 | *number;
    text.remove_prefix(digits.size());
  }
  const bool goes_on = text.size() > 1 && text[0] == '.' && is_digit(text[1]);
  return goes_on || (!text.empty() && is_letter(text[0])) ? std::nullopt : std::optional(address);
}

bool is_version(std::uint32_t address, std::string_view before, std::string_view after) {
  if (before.size() > 1 && before.back() == '.' && is_digit(before[before.size() - 2])) return true;
  const std::string near = lower(before.substr(before.size() - std::min(before.size(), kVersionReach)));
  const auto last = std::string_view(near).substr(0, near.find_last_not_of(" :=\"'([@/") + 1);
  const auto ends = [&](auto... words) { return (last.ends_with(words) || ...); };
  if (ends("version", ".so.")) return true;
  const bool has_port = after.starts_with('<') || after.starts_with(" port") ||
                        (after.size() > 1 && after[0] == ':' && is_digit(after[1]));
  if (is_private(address) || has_port || ends("addr", "address", "ip", "host", "peer", "inet")) return false;
  if (contains(near, "version") || contains(near, "firmware") || contains(near, "bios")) return true;
  return address >> 24 < 10 && !ends("from", " to", "source", "server", "http", "https");
}

// The 32 digits of an address that has eight groups, or fewer and a gap.
std::optional<std::string> expand_ipv6(std::string_view text) {
  const auto gap = text.find("::");
  std::array<std::string, 2> halves;
  for (const int side : {0, 1}) {
    const auto half = side == 0 ? text.substr(0, gap) : gap == kNone ? "" : text.substr(gap + 2);
    for (const auto group : half.empty() ? std::vector<std::string_view>() : split(half, ':')) {
      if (group.empty() || group.size() > 4) return std::nullopt;
      halves[side] += fmt::format("{:0>4}", lower(group));
    }
  }
  const std::size_t size = halves[0].size() + halves[1].size();
  if (gap == kNone ? size != 32 : size >= 32) return std::nullopt;
  return halves[0] + std::string(32 - size, '0') + halves[1];
}

// As inet_ntop does: no leading zeros, and a gap for the first of the longest runs of empty groups.
std::string shorten_ipv6(std::string_view digits) {
  std::string text = ":";
  for (std::size_t i = 0; i < digits.size(); i += 4)
    text += fmt::format("{:x}:", parse_u64(digits.substr(i, 4), 16).value_or(0));
  for (std::string_view run = ":0:0:0:0:0:0:0:"; run.size() >= 5; run.remove_suffix(2)) {
    const auto at = text.find(run);
    if (at == kNone) continue;
    text.replace(at, run.size(), "::");
    break;
  }
  if (!text.ends_with("::")) text.pop_back();
  return text.substr(1);
}

}  // namespace

void AddressReplacer::learn_guid(std::string_view text) {
  const auto digits = text.substr(text.starts_with("0x") ? 2 : 0);
  const auto value = parse_u64(digits, 16);
  // PyTorch calls the number of a process group its GUID.
  if (value && *value > 0xFFFF && *value != UINT64_MAX && (digits.size() >= 12 || digits != text))
    guids_.insert(*value);
}

void AddressReplacer::learn_version(std::string_view text) {
  std::string_view rest = text;
  if (take_ipv4(rest)) versions_.emplace(text.substr(0, text.size() - rest.size()));
}

void AddressReplacer::learn_text(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!is_digit(text[at]) || (at > 0 && is_alnum(text[at - 1]))) continue;
    auto after = text.substr(at);
    const auto address = take_ipv4(after);
    if (address && !is_private(*address) && !is_version(*address, text.substr(0, at), after))
      public_addresses_.insert(*address);
  }
}

std::optional<Replacement> AddressReplacer::replace(std::string_view text, std::size_t at) {
  const auto before = text.substr(0, at);
  text.remove_prefix(at);
  if (const auto mac = mac_in_interface(text); !mac.empty()) {
    const std::string name = "enx" + pseudonyms_.hex("id", lower(mac));
    pseudonyms_.remember(name, text.substr(0, name.size()));
    return Replacement{name.size(), name};
  }
  const auto size = std::ranges::find_if_not(text, is_hex) - text.begin();
  if (size == 0) return std::nullopt;
  const char joint = size < std::ssize(text) ? text[size] : ' ';
  std::optional<Replacement> found;
  if (joint == '.' && size <= 3) found = ipv4(before, text);
  if (joint == ':' && size == 4) found = ipv6(text);
  if (!found && (joint == ':' || joint == '-' || joint == '.')) found = grouped(before, text);
  if (!found && !guids_.empty()) found = plain_guid(text);
  if (found) pseudonyms_.remember(found->text, text.substr(0, found->size));
  return found;
}

// The vendor's prefix stays, and so does the last byte, by which ports are numbered from their node.
std::string AddressReplacer::guid_of(const std::string& digits) {
  if (is_placeholder(digits)) return digits;
  return digits.substr(0, 6) + pseudonyms_.hex("guid", digits.substr(6, 8)) + digits.substr(14);
}

std::optional<Replacement> AddressReplacer::ipv4(std::string_view before, std::string_view text) {
  std::string_view after = text;
  const auto address = take_ipv4(after);
  const auto size = text.size() - after.size();
  if (!address || !names_a_host(*address) || versions_.contains(text.substr(0, size)) ||
      (is_version(*address, before, after) && !public_addresses_.contains(*address))) {
    return std::nullopt;
  }
  const auto other = pseudonyms_.ipv4(*address);
  return Replacement{
      size, fmt::format("{}.{}.{}.{}", other >> 24, other >> 16 & 255, other >> 8 & 255, other & 255)};
}

std::optional<Replacement> AddressReplacer::ipv6(std::string_view text) {
  auto run = hex_run(text, ':');
  auto digits = expand_ipv6(run);
  if (!digits) digits = expand_ipv6(run = run.substr(0, run.rfind(':')));  // a port may follow
  if (!digits || run.size() <= 6 || digits->starts_with("ff")) return std::nullopt;
  if (digits->starts_with("00000000000000000000ffff")) {
    const auto address = static_cast<std::uint32_t>(parse_u64(digits->substr(24), 16).value_or(0));
    if (!names_a_host(address)) return std::nullopt;
    digits->replace(24, 8, fmt::format("{:08x}", pseudonyms_.ipv4(address)));
  } else {
    if (text[0] != '2' && text[0] != '3' && to_lower(text[0]) != 'f') return std::nullopt;
    if (!digits->starts_with("fe80")) digits->replace(2, 14, pseudonyms_.hex("ipv6", digits->substr(2, 14)));
    digits->replace(16, 16, guid_of(digits->substr(16)));
  }
  return Replacement{run.size(), run.size() == 39 ? respell(run, *digits) : shorten_ipv6(*digits)};
}

std::optional<Replacement> AddressReplacer::grouped(std::string_view before, std::string_view text) {
  const std::size_t width = std::ranges::find_if_not(text, is_hex) - text.begin();
  const char joint = text[width];
  auto run = hex_run(text, joint);
  if (width == 8 && joint == '-') run = run.substr(0, 36);
  if (run.size() < 14) return std::nullopt;
  std::string layout;
  for (const auto group : split(run, joint)) layout += fmt::format("{:x}", group.size());
  const std::string digits = digits_of(run);
  const bool is_pairs = layout.size() >= 6 && layout.find_first_not_of('2') == kNone && joint != '.';
  // 26-03-03-10-00-00 is a time, and 2026.0303.1000 may be a version.
  const bool may_be_number = joint != ':' && layout != "8444c" && std::ranges::all_of(digits, is_digit);
  // An error record's section is typed by a UUID that is the same everywhere.
  const bool is_type =
      contains(lower(before.substr(before.size() - std::min<std::size_t>(before.size(), 16))), "type");
  if (is_placeholder(digits) || may_be_number) return std::nullopt;
  if (layout == "4444" && joint == ':') return Replacement{run.size(), respell(run, guid_of(digits))};
  if (!is_pairs && !(layout == "444" && joint == '.') && (layout != "8444c" || is_type)) return std::nullopt;
  return Replacement{run.size(), respell(run, pseudonyms_.hex("id", digits))};
}

std::optional<Replacement> AddressReplacer::plain_guid(std::string_view text) {
  const std::size_t prefix = text.starts_with("0x") ? 2 : 0;
  text.remove_prefix(prefix);
  const auto word = text.substr(0, std::ranges::find_if_not(text, is_alnum) - text.begin());
  const auto value =
      word.size() <= 16 && (prefix > 0 || word.size() >= 12) ? parse_u64(word, 16) : std::nullopt;
  if (!value || !guids_.contains(*value)) return std::nullopt;
  const std::string other = guid_of(fmt::format("{:016x}", *value));
  const auto needed = std::min(other.find_first_not_of('0'), 16 - word.size());
  const std::string model = std::string(16 - word.size() - needed, '0').append(word);
  return Replacement{prefix + word.size(), (prefix > 0 ? "0x" : "") + respell(model, other.substr(needed))};
}

}  // namespace backstay
