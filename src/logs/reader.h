#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "logs/record.h"

namespace backstay {

// What the readers of one stream share. A stream is a file, or one host's lines in the output of pdsh.
struct StreamContext {
  RecordSink& sink;
  std::string host;  // from a pdsh prefix or the like
  Time modified;     // of the file: no record is later
  std::uint32_t section = 0;

  void emit(Record& record) const {
    if (record.host.empty() || record.host == "localhost" || record.host == "localhost.localdomain")
      record.host = host;
    record.section += section;
    sink.add(record);
  }
};

// Reads one format. Formats are told apart line by line, so a file may hold several.
class Reader {
 public:
  explicit Reader(StreamContext& context) : context_(context) {}
  virtual ~Reader() = default;

  // Takes the line if it is of this format. The reader that took the line before is asked first.
  virtual bool claim(const Line& line) = 0;
  // Delivers whatever is still held, at the end of the stream.
  virtual void finish() {}

 protected:
  StreamContext& context() const { return context_; }

 private:
  StreamContext& context_;
};

}  // namespace backstay
