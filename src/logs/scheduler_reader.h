#pragma once

#include "logs/reader.h"

namespace backstay {

// What Slurm and Kubernetes print about jobs and nodes.
class SchedulerReader final : public Reader {
 public:
  using Reader::Reader;

  bool claim(const Line& /*line*/) override { return false; }
  // Whether a line is plainly of this format.
  static bool recognises(std::string_view /*text*/) { return false; }
};

}  // namespace backstay
