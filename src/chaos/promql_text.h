#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

// The little that is read or written of PromQL here.
namespace backstay::chaos {

// A string as PromQL and YAML both read it.
std::string double_quoted(std::string_view text);
// "[5m]", "[5m:10s]" and "offset 1m" each make a query look further back.
Duration reach_of_query(std::string_view query);
// Whether it has no call and no parentheses.
bool is_plain_selector(std::string_view query);

}  // namespace backstay::chaos
