#pragma once

#include <string>
#include <vector>

#include "logs/reader.h"

namespace backstay {

// Puts the kernel's records of several lines back together: machine checks, APEI, AER, and the NVIDIA
// driver's three-line notice. One for each host, since hosts interleave in a merged file.
class Joiner {
 public:
  // Passes the record on, now or as part of a longer one.
  void add(Record& record, const StreamContext& context);
  void flush(const StreamContext& context);

  enum class Kind { kNone, kMachineCheck, kApei, kAer, kNvidia };

 private:
  bool continues(std::string_view message) const;

  Kind kind_ = Kind::kNone;
  Record first_;  // its views are restored from the members below
  std::string host_;
  std::string text_;
  std::vector<RecordLine> lines_;
};

}  // namespace backstay
