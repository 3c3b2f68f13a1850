#pragma once

#include <string_view>

namespace backstay {

// What a host's shell sends, with MARK as its mark.
void fuzz_transcript(std::string_view bytes);
// As sacct's table, scontrol's description and the batch script at once.
void fuzz_slurm(std::string_view bytes);
// One on each line.
void fuzz_bmc_address(std::string_view bytes);

}  // namespace backstay
