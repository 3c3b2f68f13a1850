#include "redact/cipher.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <cstdlib>

#include "base/text.h"

namespace backstay {
namespace {

constexpr int kRounds = 10;

std::string_view hex_alphabet(char /*c*/) { return "0123456789abcdef"; }

std::string_view text_alphabet(char c) {
  if (is_digit(c)) return "0123456789";
  if (!is_letter(c)) return "";
  return is_upper(c) ? "ABCDEFGHIJKLMNOPQRSTUVWXYZ" : "abcdefghijklmnopqrstuvwxyz";
}

// A Feistel network whose halves are the even and the odd places. Each round moves one half by a hash of the
// other, so each can be undone, and no two texts meet.
std::string permute(const Cipher& cipher, std::string_view purpose, std::string text,
                    std::string_view (*alphabet_of)(char)) {
  for (int round = 0; round < kRounds; ++round) {
    const std::size_t moved = round % 2;
    std::string rest = fmt::format("{} {} ", round, text.size());
    for (std::size_t i = 1 - moved; i < text.size(); i += 2) rest += text[i];
    const auto steps = cipher.hash(purpose, rest);
    for (std::size_t i = moved; i < text.size(); i += 2) {
      const auto alphabet = alphabet_of(text[i]);
      if (alphabet.empty()) continue;
      text[i] = alphabet[(alphabet.find(text[i]) + steps[i / 2 % steps.size()]) % alphabet.size()];
    }
  }
  return text;
}

}  // namespace

std::array<unsigned char, 32> Cipher::hash(std::string_view purpose, std::string_view text) const {
  const std::string message = fmt::format("{}\n{}", purpose, text);
  std::array<unsigned char, 32> out{};
  // Going on without it would hand out pseudonyms that need no key.
  if (HMAC(EVP_sha256(), key_.data(), static_cast<int>(key_.size()),
           reinterpret_cast<const unsigned char*>(message.data()), message.size(), out.data(),
           nullptr) == nullptr) {
    std::abort();
  }
  return out;
}

std::string Cipher::permute_text(std::string_view purpose, std::string_view text) const {
  return permute(*this, purpose, std::string(text), text_alphabet);
}

std::string Cipher::permute_hex(std::string_view purpose, std::string_view digits) const {
  return permute(*this, purpose, std::string(digits), hex_alphabet);
}

}  // namespace backstay
