#pragma once

#include "logs/reader.h"

namespace backstay {

// The note that collect leaves for each host.
class CollectionReader final : public Reader {
 public:
  using Reader::Reader;

  bool claim(const Line& /*line*/) override { return false; }
  // Whether a line is plainly of this format.
  static bool recognises(std::string_view /*text*/) { return false; }
};

}  // namespace backstay
