#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "logs/nvidia_smi_capture.h"

namespace backstay {

// Why a GPU's clocks are down, as in nvml.h.
inline constexpr std::uint64_t kSlowdownBit = 0x8;
inline constexpr std::uint64_t kSoftThermalBit = 0x20;
inline constexpr std::uint64_t kThermalBit = 0x40;
inline constexpr std::uint64_t kPowerBrakeBit = 0x80;

// A card in a slot has only the NVLinks that a bridge joins, and may share its slot's lanes by design.
bool is_baseboard_model(std::string_view model);

// Of one of a capture's errors. Empty where the fault is only in how nvidia-smi was run.
std::string_view glyph_of_smi_error(std::string_view text);
// Empty if it names no GPU.
std::string address_in_smi_error(std::string_view text);

struct SmiFault {
  std::string_view glyph;
  std::string component;          // empty if it is of no one GPU
  std::vector<RecordLine> lines;  // the one that shows it, then any that tell more
};

// What is wrong in a capture, lost GPUs first. A power cap, idle clocks and counters of a GPU's whole life
// are not.
std::vector<SmiFault> judge_gpus(const SmiCapture& capture);

}  // namespace backstay
