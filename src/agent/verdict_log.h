#pragma once

#include <chrono>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "os/deadline.h"
#include "records/report.h"

namespace backstay::health {

// Tells the agent's log of each change in its verdict, once.
class VerdictLog {
 public:
  // Timed faults do not count, since they are not saved.
  struct Change {
    bool has_gone = false;
    bool has_come = false;
  };

  explicit VerdictLog(std::function<void(std::string_view)> log) : log_(std::move(log)) {}

  Change tell_faults(const std::vector<Finding>& before, const std::vector<Finding>& now) const;
  void tell_status(const Report& report);
  // At the start, all is unknown for a moment.
  bool is_starting() const { return !starting_.passed(); }

 private:
  std::function<void(std::string_view)> log_;
  Deadline starting_{std::chrono::seconds(3)};
  Status told_ = Status::kSkipped;
};

}  // namespace backstay::health
