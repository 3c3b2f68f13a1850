#pragma once

#include <array>
#include <string>
#include <string_view>

namespace backstay {

// Keyed functions on HMAC-SHA-256. Those of different purposes have nothing to do with each other. What they
// give is a promise: pseudonyms must stay the same from release to release.
class Cipher {
 public:
  explicit Cipher(std::string key) : key_(std::move(key)) {}

  std::array<unsigned char, 32> hash(std::string_view purpose, std::string_view text) const;

  // One to one among the texts of a pattern: a digit stays a digit, a letter a letter of its case, and
  // anything else stays as it is.
  std::string permute_text(std::string_view purpose, std::string_view text) const;
  // Likewise among strings of lower-case hex digits of one length.
  std::string permute_hex(std::string_view purpose, std::string_view digits) const;

 private:
  std::string key_;
};

}  // namespace backstay
