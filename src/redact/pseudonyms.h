#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "redact/cipher.h"

namespace backstay {

// What each pseudonym stands for.
using Originals = std::map<std::string, std::string, std::less<>>;

// As against this host, loopback, multicast and masks.
constexpr bool names_a_host(std::uint32_t address) {
  const auto first = address >> 24;
  return first != 0 && first != 127 && first < 224;
}

// Makes the pseudonym of one thing at a time, and remembers it. No two things of a kind get the same.
class Pseudonyms {
 public:
  explicit Pseudonyms(std::string key) : cipher_(std::move(key)) {}

  // Letter case makes no difference to these three. A host's domain, if it has one, is replaced label by
  // label.
  std::string host(std::string_view name);
  std::string domain(std::string_view name);
  std::string user(std::string_view name);

  std::string serial(std::string_view text);
  std::uint32_t ipv4(std::uint32_t address);
  // Takes and gives lower-case hex digits.
  const std::string& hex(std::string_view purpose, std::string_view digits);

  // For what the caller spelled from hex().
  void remember(std::string_view pseudonym, std::string_view original);
  const Originals& originals() const { return originals_; }

 private:
  const std::string& name(std::string_view prefix, std::string_view original);

  std::string cloud_name(std::string_view name);

  Cipher cipher_;
  std::unordered_map<std::string, std::string> made_;
  Originals originals_;
};

}  // namespace backstay
