#pragma once

#include <memory>

#include "logs/reader.h"

namespace backstay {

// The output of nvidia-smi. It gives a record for each GPU of a capture, and one for each fault.
class NvidiaSmiReader final : public Reader {
 public:
  explicit NvidiaSmiReader(StreamContext& context);
  ~NvidiaSmiReader() override;

  bool claim(const Line& line) override;
  void finish() override;
  // Whether a line is plainly of this format.
  static bool recognises(std::string_view text);

 private:
  class Captures;
  std::unique_ptr<Captures> captures_;  // most streams have none
};

}  // namespace backstay
