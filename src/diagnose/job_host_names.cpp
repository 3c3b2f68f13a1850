#include "diagnose/job_host_names.h"

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"

namespace backstay {

bool looks_like_address(std::string_view name) {
  return contains(name, ":") || name.find_first_not_of("0123456789.") == std::string_view::npos;
}

void HostNames::add(const std::string& host) {
  if (!host.empty()) by_short_name_.try_emplace(short_host_name(host), host);
}

void HostNames::add_address(std::string_view address, const std::string& host) {
  if (has_digit(address) && contains(address, ".") && looks_like_address(address))
    by_short_name_.try_emplace(std::string(address), find(host));
}

std::string HostNames::find(std::string_view name) const {
  const std::string short_name = short_host_name(name);
  if (name.empty() || short_name == "localhost" || name.starts_with("127.")) return {};
  if (auto known = spelling_of(short_name); !known.empty()) return known;
  if (!looks_like_address(name)) return std::string(name.substr(0, name.find('.')));
  // Clouds name a host after its address.
  std::string dashed = "ip-" + short_name;
  std::ranges::replace(dashed, '.', '-');
  return spelling_of(dashed);
}

std::string HostNames::spelling_of(const std::string& short_name) const {
  const auto found = by_short_name_.find(short_name);
  return found == by_short_name_.end() ? "" : found->second;
}

}  // namespace backstay
