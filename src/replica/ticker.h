#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/time.h"

namespace backstay::replica {

// Calls a function after each pause, on a thread of its own, for as long as this lives.
class Ticker {
 public:
  Ticker(Duration pause, std::function<void()> tick)
      : thread_([pause, tick = std::move(tick)](const std::stop_token& stop) {
          std::mutex mutex;
          std::condition_variable_any stopped;
          std::unique_lock lock(mutex);
          while (!stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) tick();
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace backstay::replica
