#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace backstay {

// Letters, digits, '-', '_' and '.', starting and ending with a letter or digit.
bool is_host_name(std::string_view text);
// What two spellings of one host share: lower case, without the domain. An IP address stays whole.
std::string short_host_name(std::string_view name);
// Whether two names can be one host: the same short name, and the same domain as far as both give one.
bool same_host(std::string_view a, std::string_view b);

// The longest start of `name`, up to a '-' or '_', that is a known host, as in "n1-bmc" and "n1_2026-03-03";
// or empty.
template <typename ShortNames>
std::string_view known_start(std::string_view name, const ShortNames& known) {
  while (!name.empty() && !known.contains(short_host_name(name))) {
    const auto joint = name.find_last_of("-_");
    name = name.substr(0, joint == std::string_view::npos ? 0 : joint);
  }
  return name;
}

// Orders runs of digits by value, so that n2 comes before n10.
bool natural_less(std::string_view a, std::string_view b);

// "n[001-003],login1" gives four names. Nothing if it is not a host list, or names over a million hosts.
std::optional<std::vector<std::string>> expand_host_list(std::string_view list);
// The reverse, one item for each run of names that differ only in their last number.
std::vector<std::string> compress_host_list(std::vector<std::string> hosts);

}  // namespace backstay
