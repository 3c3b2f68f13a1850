#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/http.h"

namespace backstay {

struct BmcAddress {
  std::string origin;  // for Redfish; empty for IPMI
  std::string name;
  std::uint64_t port = 623;  // this and the cipher suite are for IPMI
  std::string cipher;
};

// "https://NAME[:PORT]", "NAME[:PORT]" for the same, or "ipmi://NAME[:PORT][?cipher=N]". An error never
// quotes a password.
[[nodiscard]] Result<BmcAddress> parse_bmc_address(std::string_view text);

struct BmcAccess {
  Credentials credentials;
  Trust trust;
};

}  // namespace backstay
