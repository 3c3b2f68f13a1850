#include "collect/bmc.h"

#include "base/hosts.h"
#include "logs/scanner.h"

namespace backstay {

Result<BmcAddress> parse_bmc_address(std::string_view text) {
  if (contains(text, "@"))
    return fail("a BMC's address may not hold a user or a password; use --bmc-credentials FILE");
  if (text.starts_with("http://"))
    return fail("{}: this would send the password in clear; use https://", text);
  Scanner s{text};
  const bool is_ipmi = s.skip("ipmi://");
  if (!is_ipmi) s.skip("https://");
  const auto authority = Scanner{s}.take_while([](char c) { return c != '/'; });
  const bool is_ipv6 = s.skip('[');
  BmcAddress address{
      .name = std::string(s.take_while([&](char c) { return !contains(is_ipv6 ? "]" : ":/?", {&c, 1}); }))};
  bool sound = is_ipv6 ? s.skip(']') && contains(address.name, ":") &&
                             address.name.find_first_not_of("0123456789abcdefABCDEF:") == std::string::npos
                       : is_host_name(address.name);
  if (s.skip(':')) sound = sound && s.number(address.port, 1, 5) && address.port <= 65535;
  if (is_ipmi && s.skip("?cipher=")) address.cipher = s.take_while(is_digit);
  if (!is_ipmi) address.origin = https_origin(fmt::format("https://{}", authority)).value_or("");
  if (!is_ipmi) s.skip("/redfish/v1");
  s.skip('/');
  if (!sound || !s.rest.empty() || (!is_ipmi && address.origin.empty()))
    return fail("\"{}\" is not a BMC's address, such as https://n1-bmc or ipmi://n1-bmc:623", text);
  return address;
}

}  // namespace backstay
