#pragma once

#include <string>

#include "logs/collection_reader.h"
#include "logs/fabric_reader.h"
#include "logs/job_reader.h"
#include "logs/journal.h"
#include "logs/json_reader.h"
#include "logs/lspci_reader.h"
#include "logs/nvidia_smi_reader.h"
#include "logs/racadm_reader.h"
#include "logs/reader.h"
#include "logs/scheduler_reader.h"
#include "logs/sel_reader.h"
#include "logs/text_reader.h"

namespace backstay {

// Turns the lines of one stream into records, choosing the format of each line by its content.
class StreamReader {
 public:
  StreamReader(RecordSink& sink, std::string host, Time modified)
      : context_{sink, std::move(host), modified} {}
  StreamReader(const StreamReader&) = delete;
  StreamReader& operator=(const StreamReader&) = delete;

  // Takes the line only if it is of the format of the line before. Nearly all lines end here.
  bool continue_with(const Line& line) { return last_ != nullptr && last_->claim(line); }
  // For a line that continue_with() refused.
  void start_with(const Line& line);
  void finish();

  // A job's output has no form of its own, so its reader cannot tell that a line has a host's prefix.
  bool takes_any_line() const { return last_ == &job_; }
  bool wants_exact_bytes() const { return journal_export_.in_binary_value(); }

  // Whether a line is plainly of one of the formats.
  static bool is_structured(std::string_view text);

 private:
  static bool is_capture(std::string_view text);
  bool is_bug_report_heading(std::string_view text);

  StreamContext context_;
  TextReader text_{context_};
  JsonReader json_{context_, text_};
  JournalExportReader journal_export_{context_, text_};
  SelReader sel_{context_};
  RacadmReader racadm_{context_};
  LspciReader lspci_{context_};
  CollectionReader collection_{context_};
  NvidiaSmiReader nvidia_smi_{context_};
  FabricReader fabric_{context_};
  SchedulerReader scheduler_{context_};
  JobReader job_{context_, is_capture};
  // A new format is one reader and one entry here. The text reader is last because the others feed it.
  std::array<Reader*, 11> readers_{&collection_, &json_,   &journal_export_, &sel_, &racadm_, &lspci_,
                                   &nvidia_smi_, &fabric_, &scheduler_,      &job_, &text_};
  Reader* last_ = nullptr;
  // After a tool's error at the start, only lines of a known format count.
  enum class State { kNew, kFailed, kReading } state_ = State::kNew;
};

}  // namespace backstay
