#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay::topology {

// A file's content, unpacked, in UTF-8 and without a byte-order mark or colours. Unlike a table, it may take
// 1 GB: the nodes of a large Kubernetes cluster do. An error names the file.
[[nodiscard]] Result<std::string> read_source_text(const std::string& path);

// Hands out lines without their ends, which may be LF, CRLF or CR.
class TextLines {
 public:
  explicit TextLines(std::string_view text);

  bool next(std::string_view& line);
  std::size_t number() const { return number_; }  // of the last one, from 1

 private:
  std::string_view rest_;
  char end_;
  std::size_t number_ = 0;
};

// The line in which a byte lies, from 1.
std::size_t line_at(std::string_view text, std::size_t offset);
// Short enough for a message.
std::string excerpt(std::string_view text);
// "a, b, c and 5 more"
std::string some_of(const std::vector<std::string>& names);

}  // namespace backstay::topology
