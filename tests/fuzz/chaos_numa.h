#pragma once

#include <string_view>

namespace backstay {

void fuzz_chaos_numa(std::string_view bytes);

}  // namespace backstay
