#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "correlate/inventory.h"

namespace backstay {

// Leaves a warning in their place. A password that a vendor's hosts share would be named as their common
// cause.
void drop_secret_columns(Inventory& inventory);

// Empties the columns of one CSV file, or the like, that are headed like a password. Give it every line.
class SecretColumns {
 public:
  // A file that is not named like a table must start with its headings.
  explicit SecretColumns(std::string_view path);

  std::string blank(std::string_view line);
  // Those of the columns that were emptied.
  const std::vector<std::string>& headings() const { return headings_; }

 private:
  void look_for_headings(std::string_view line);

  bool is_named_table_;
  std::size_t lines_left_;  // in which the headings may yet come
  std::size_t widest_ = 1;
  char separator_ = 0;
  std::vector<bool> is_secret_;
  std::vector<std::string> headings_;
  // A quoted cell may go on in the next line.
  std::size_t column_ = 0;
  bool in_quotes_ = false;
};

}  // namespace backstay
