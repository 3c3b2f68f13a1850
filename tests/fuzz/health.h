#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace backstay {

void fuzz_health_config(std::string_view bytes);
void fuzz_controller_config(std::string_view bytes);
// Every check and view must bear whatever values a recording or a state file holds.
void fuzz_recording(std::string_view bytes);
// As nvidia-smi's output, a dcgm-exporter page and the result of dcgmi diag in turn.
void fuzz_gpu_capture(std::string_view bytes);
void fuzz_injection_marker(std::string_view bytes);
void fuzz_kernel_log(std::string_view bytes);
// "%%", a path and a newline start each file of a copied /sys and /proc.
void fuzz_system_files(std::string_view bytes);
// As each of the texts that only a running machine gives: a mount table, a cgroup, perftest's output.
void fuzz_node_texts(std::string_view bytes);
// As reports, a reply and an agent's link file in turn.
void fuzz_agent_reports(std::string_view bytes);

std::vector<std::string> recording_seeds();
std::vector<std::string> system_file_seeds();

}  // namespace backstay
