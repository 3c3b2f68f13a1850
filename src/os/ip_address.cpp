#include "os/ip_address.h"

#include <arpa/inet.h>

#include <array>
#include <cstdint>

#include "base/text.h"

namespace backstay {
namespace {

using AddressWords = std::array<std::uint32_t, 4>;

std::string spelled_address(int family, const AddressWords& words) {
  const bool is_mapped = family == AF_INET6 && words[0] == 0 && words[1] == 0 && words[2] == htonl(0xffff);
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_mapped ? AF_INET : family, &words[is_mapped ? 3 : 0], text.data(), text.size());
  return text.data();
}

}  // namespace

std::optional<std::string> plain_address(const std::string& text) {
  AddressWords words{};
  const int family = contains(text, ":") ? AF_INET6 : AF_INET;
  if (inet_pton(family, text.c_str(), words.data()) != 1) return std::nullopt;
  return spelled_address(family, words);
}

std::optional<std::string> address_in_socket_table(std::string_view hex) {
  if (hex.size() != 8 && hex.size() != 32) return std::nullopt;
  AddressWords words{};
  for (std::size_t i = 0; i < hex.size() / 8; ++i) {
    const auto word = parse_u64(hex.substr(i * 8, 8), 16);
    if (!word) return std::nullopt;
    words[i] = static_cast<std::uint32_t>(*word);
  }
  return spelled_address(hex.size() == 8 ? AF_INET : AF_INET6, words);
}

}  // namespace backstay
