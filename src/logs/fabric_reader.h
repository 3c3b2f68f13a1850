#pragma once

#include "logs/reader.h"

namespace backstay {

// OpenSM's log, and the output of ibqueryerrors and iblinkinfo.
class FabricReader final : public Reader {
 public:
  using Reader::Reader;

  bool claim(const Line& /*line*/) override { return false; }
  // Whether a line is plainly of this format.
  static bool recognises(std::string_view /*text*/) { return false; }
};

}  // namespace backstay
