#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "controller/engine_publisher.h"

namespace backstay::fleet::engine {

// Reads the scheduler's list of nodes again and again, and the inventory whenever it has changed. It has a
// scheduler of its own, so that no drain waits for a look.
class Looker {
 public:
  // `scheduler` may be null.
  Looker(Scheduler* scheduler, Core::Ties ties, Core& core, Publisher& publisher)
      : scheduler_(scheduler), ties_(std::move(ties)), core_(core), publisher_(publisher) {}

  // A failure leaves the labels as they were.
  [[nodiscard]] Result<void> refresh_inventory();
  Duration turn();
  // Or has tried to. Any thread may ask.
  bool has_looked() const { return has_looked_; }

  Bell bell;

 private:
  void look();
  std::string doubt_about(const Look& look);
  void note(const std::string& error);

  Scheduler* scheduler_;
  Core::Ties ties_;
  Core& core_;
  Publisher& publisher_;
  std::optional<std::string> inventory_stamp_;
  std::optional<Duration> shrunk_since_;
  std::string error_;
  std::string inventory_error_;
  std::atomic<bool> has_looked_ = false;
};

}  // namespace backstay::fleet::engine
