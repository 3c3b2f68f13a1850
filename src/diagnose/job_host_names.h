#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace backstay {

// An IPv4 or IPv6 address, as against a name. Also true of an empty text.
bool looks_like_address(std::string_view name);

// Gives each host the spelling that the rest of the diagnosis has for it.
class HostNames {
 public:
  void add(const std::string& host);
  void add_address(std::string_view address, const std::string& host);

  // Empty for "localhost", and for an address that is no known host's.
  std::string find(std::string_view name) const;

 private:
  std::string spelling_of(const std::string& short_name) const;

  std::unordered_map<std::string, std::string> by_short_name_;
};

}  // namespace backstay
