#pragma once

#include <optional>
#include <string>
#include <string_view>

// Each gives an address in its one usual spelling, and an IPv4 address that is mapped into IPv6 as IPv4.
namespace backstay {

std::optional<std::string> plain_address(const std::string& text);
// From the hexadecimal words of /proc/net/tcp or tcp6.
std::optional<std::string> address_in_socket_table(std::string_view hex);

}  // namespace backstay
