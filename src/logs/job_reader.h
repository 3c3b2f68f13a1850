#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "logs/job_prefix.h"
#include "logs/reader.h"
#include "logs/tracebacks.h"

namespace backstay {

// A training job's output. It starts at a line that only a job prints, and goes on until one of another
// format.
class JobReader final : public Reader {
 public:
  using IsForeign = bool (*)(std::string_view text);

  JobReader(StreamContext& context, IsForeign is_foreign) : Reader(context), is_foreign_(is_foreign) {}

  bool claim(const Line& line) override;
  void finish() override;

  // Whether a line is plainly a job's.
  static bool recognises(std::string_view text);

 private:
  // One process's entry in the summary that torchrun ends with.
  struct Summary {
    Reading reading;
    Stamp stamp;
    std::vector<RecordLine> lines;
    std::string headline;
    std::uint64_t headline_number = 0;
    bool in_traceback = false;
  };

  bool is_own(const Line& line, const JobLine& peeled) const;
  void read_pieces(const Line& line, JobLine peeled);
  void read_piece(const Line& line, JobLine piece);
  bool read_summary(const Line& line, JobLine& piece);
  void emit_summary(Summary& summary);
  void emit(const Line& line, std::string_view message, Stamp stamp, Reading reading,
            std::span<const RecordLine> lines);

  IsForeign is_foreign_;
  bool started_ = false;
  Stamp last_stamp_;
  Tracebacks tracebacks_;
  std::map<std::optional<std::uint32_t>, Summary> summaries_;  // by task
};

}  // namespace backstay
