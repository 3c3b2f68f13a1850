#pragma once

#include <string>

#include "formats/json.h"
#include "logs/reader.h"
#include "logs/text_reader.h"

namespace backstay {

// Delivers one object of "journalctl -o json". False if it is something else.
bool read_journal_entry(const Json& entry, std::uint64_t line_number, TextReader& text);

// Delivers one object from the list that "dmesg --json" prints.
void read_dmesg_entry(const Json& entry, std::uint64_t line_number, TextReader& text);

// "journalctl -o export": lines of KEY=value, with a blank line after each entry.
class JournalExportReader final : public Reader {
 public:
  JournalExportReader(StreamContext& context, TextReader& text) : Reader(context), text_(text) {}

  bool claim(const Line& line) override;
  void finish() override;

  static bool starts_entry(std::string_view text);
  // A binary value has its length in front, and may hold blank lines and carriage returns.
  bool in_binary_value() const { return in_binary_value_; }

 private:
  void add_binary_line(std::string_view text);

  TextReader& text_;
  Json entry_;
  std::uint64_t line_number_ = 0;
  bool in_binary_value_ = false;
};

}  // namespace backstay
