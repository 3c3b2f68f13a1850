#pragma once

#include <string>
#include <string_view>
#include <vector>

// What the traffic, rdma and checkpoint faults read of their targets.
namespace backstay {

void fuzz_chaos_proc(std::string_view bytes);
void fuzz_chaos_network_tools(std::string_view bytes);
void fuzz_chaos_original(std::string_view bytes);
std::vector<std::string> chaos_original_seeds();

}  // namespace backstay
