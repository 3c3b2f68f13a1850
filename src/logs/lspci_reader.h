#pragma once

#include <cstdint>
#include <string>

#include "base/pci.h"
#include "logs/reader.h"

namespace backstay {

// The ids that an lspci record can have, for the catalogue.
inline constexpr std::string_view kLspciGpu = "lspci.gpu";
inline constexpr std::string_view kLspciDeadGpu = "lspci.gpu_dead";
inline constexpr std::string_view kLspciDeadDevice = "lspci.device_dead";

// lspci at any verbosity: one record for each device, with its indented details.
class LspciReader final : public Reader {
 public:
  using Reader::Reader;

  bool claim(const Line& line) override;
  void finish() override;

  static bool is_device_line(std::string_view text);

 private:
  std::string text_;  // of the device being read
  std::uint64_t line_number_ = 0;
  std::optional<BusRange> buses_;
  bool dead_ = false;
};

}  // namespace backstay
