#pragma once

#include <string_view>

namespace backstay {

// Each takes lower case.

// A word that messages use for their own ends, or too short to be told from one: "error", "gpu", "b3", "17".
bool is_ordinary_word(std::string_view word);
// "gpu0", "eth1", "h100"
bool is_device_name(std::string_view word);
// Every site has these: "root", "localhost", "n/a".
bool is_common_name(std::string_view word);

bool is_top_level_domain(std::string_view label);
// That of a vendor or a project, which messages cite: "docs.nvidia.com".
bool is_public_domain(std::string_view name);

}  // namespace backstay
