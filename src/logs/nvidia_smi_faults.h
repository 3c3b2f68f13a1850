#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "logs/nvidia_smi_capture.h"

namespace backstay {

struct SmiFault {
  std::string_view glyph;
  std::string component;          // empty if it is of no one GPU
  std::vector<RecordLine> lines;  // the one that shows it, then any that tell more
};

// What is wrong in a capture, lost GPUs first. A power cap, idle clocks and counters of a GPU's whole life
// are not.
std::vector<SmiFault> judge_gpus(const SmiCapture& capture);

}  // namespace backstay
