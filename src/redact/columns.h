#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "redact/mentions.h"

namespace backstay {

// Follows the tables in a file, line by line: inventories, nvidia-smi's CSV, sacct and squeue.
class TableColumns {
 public:
  // The cells of this line that their headings mark. A line of headings starts a new table.
  Mentions read(std::string_view line);

  // A list of hosts is written out with commas, so in CSV it needs quotes that n[1-4] did not.
  std::string quote_lists(std::string_view line) const;

 private:
  bool read_headings(std::string_view line);

  char separator_ = 0;
  int misfits_ = 0;  // lines in a row that were no rows of the table
  std::vector<std::optional<Mention::Kind>> kinds_;
};

}  // namespace backstay
