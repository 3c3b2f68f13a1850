#pragma once

#include <string_view>

namespace backstay {

void fuzz_topology(std::string_view bytes);
void fuzz_node_layout(std::string_view bytes);

}  // namespace backstay
