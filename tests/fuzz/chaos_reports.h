#pragma once

#include <string_view>

namespace backstay {

void fuzz_chaos_history(std::string_view bytes);
void fuzz_chaos_suite(std::string_view bytes);

}  // namespace backstay
