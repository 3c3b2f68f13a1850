#pragma once

#include <string>
#include <vector>

#include "formats/json.h"
#include "logs/bmc_entry.h"
#include "logs/reader.h"
#include "logs/text_reader.h"

namespace backstay {

// Gathers the lines of each JSON document, and reads it as a Redfish log, a journal entry or a dmesg. Any
// other document is plain lines. Of a document that was cut short, the whole entries are kept.
class JsonReader final : public Reader {
 public:
  JsonReader(StreamContext& context, TextReader& text) : Reader(context), text_(text) {}

  bool claim(const Line& line) override;
  void finish() override;

  static bool starts_document(std::string_view text);

 private:
  struct Start {
    std::size_t offset = 0;
    std::uint64_t number = 0;
  };

  std::size_t track_brackets(std::string_view text);
  void warn_of_limit(std::string_view limit);
  void end_document();
  bool read(std::string_view document);

  TextReader& text_;
  std::string document_;
  std::vector<Start> line_starts_;
  std::string closers_;  // for the brackets now open, outermost first
  // Where the document could be cut after a whole entry, and what would close it there.
  std::size_t whole_bytes_ = 0;
  std::string whole_closers_;
  bool past_limit_ = false;
  std::vector<BmcEntry> entries_;
};

}  // namespace backstay
