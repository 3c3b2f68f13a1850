#pragma once

#include <string>
#include <vector>

#include "logs/reader.h"

namespace backstay {

// What Slurm and Kubernetes print about jobs and nodes: the tables of sacct, squeue, sinfo -R and kubectl get
// pods, and the entries of scontrol show and kubectl describe pod.
class SchedulerReader final : public Reader {
 public:
  using Reader::Reader;

  bool claim(const Line& line) override;
  void finish() override;
  // Whether a line plainly starts one of these.
  static bool recognises(std::string_view text);

 private:
  struct Column {
    std::string name;  // in lower case
    std::size_t start = 0;
  };
  enum class Layout { kNone, kSeparated, kAligned, kPairs, kDescription };

  bool start(const Line& line);
  std::vector<std::string_view> separated_cells(std::string_view text) const;
  std::vector<std::string_view> aligned_cells(std::string_view text) const;
  bool read_row(const Line& line);
  bool read_pairs(const Line& line);
  bool read_description(const Line& line);
  void keep(const Line& line, bool is_headline);

  Layout layout_ = Layout::kNone;
  char separator_ = 0;
  std::vector<Column> columns_;
  Values entry_;  // that is being gathered from several lines
  RecordLine headline_;
};

}  // namespace backstay
