#pragma once

#include "logs/reader.h"

namespace backstay {

// Starts each line of a note: "backstay.note/1 TIME HOST KIND NAME VALUE DETAIL". docs/collect.md has the
// format.
inline constexpr std::string_view kNoteMark = "backstay.note/1";
inline constexpr std::string_view kHostUnreachable = "host.unreachable";
// The record's time is what the clock showed, its true time is the collector's, and its component names the
// clock.
inline constexpr std::string_view kClockReading = "collect.clock";

// The note that collect leaves for each host.
class CollectionReader final : public Reader {
 public:
  using Reader::Reader;

  bool claim(const Line& line) override;
  // Whether a line is plainly of this format.
  static bool recognises(std::string_view text) { return text.starts_with("backstay.note/"); }

 private:
  void read(const Line& line);
  void refuse(const Line& line, std::string_view why);

  bool warned_ = false;
};

}  // namespace backstay
