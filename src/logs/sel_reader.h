#pragma once

#include <optional>
#include <string>
#include <vector>

#include "logs/reader.h"

namespace backstay {

// The IPMI event log as ipmitool (sel list, elist, -c) and FreeIPMI (ipmi-sel) print it.
class SelReader final : public Reader {
 public:
  using Reader::Reader;

  bool claim(const Line& line) override;
  void finish() override;

  static bool is_row(std::string_view text);

 private:
  enum class DateOrder { kMonthFirst, kDayFirst };
  struct Row {
    std::string text;
    std::uint64_t number = 0;
  };

  bool read_heading(std::string_view text);
  DateOrder guess_order() const;
  void deliver(const Line& line, DateOrder order) const;

  std::vector<std::string> headings_;  // FreeIPMI's
  std::optional<DateOrder> order_;
  std::vector<Row> undecided_;  // held until a date shows the order
};

}  // namespace backstay
