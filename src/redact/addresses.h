#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>

#include "redact/pseudonyms.h"

namespace backstay {

// What stands in for the next `size` bytes of a text.
struct Replacement {
  std::size_t size = 0;
  std::string text;
};

// What is known by its look: IPv4, IPv6 and MAC addresses, GIDs, GUIDs and UUIDs. Every spelling of one
// address gives a spelling of one pseudonym.
class AddressReplacer {
 public:
  explicit AddressReplacer(Pseudonyms& pseudonyms) : pseudonyms_(pseudonyms) {}

  // A plain hex number is as likely a register as a GUID, and some versions have four parts.
  void learn_guid(std::string_view text);
  void learn_version(std::string_view text);
  // What is plainly an address in one place is one in every place.
  void learn_text(std::string_view text);

  // `at` is the start of a word.
  std::optional<Replacement> replace(std::string_view text, std::size_t at);

 private:
  std::optional<Replacement> ipv4(std::string_view before, std::string_view text);
  std::optional<Replacement> ipv6(std::string_view text);
  std::optional<Replacement> grouped(std::string_view before, std::string_view text);
  std::optional<Replacement> plain_guid(std::string_view text);

  std::string guid_of(const std::string& digits);

  Pseudonyms& pseudonyms_;
  std::unordered_set<std::uint64_t> guids_;
  std::unordered_set<std::uint32_t> public_addresses_;
  std::set<std::string, std::less<>> versions_;
};

}  // namespace backstay
