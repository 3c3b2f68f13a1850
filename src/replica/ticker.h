#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/time.h"
#include "os/disk.h"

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

// Looks at the folders once a second. So whoever watches `disk` learns of a dead mount even while the work is
// stuck in a call that does not go through it. Empty names are left out.
inline Ticker feel_mounts(Disk& disk, std::vector<std::string> folders) {
  std::erase(folders, "");
  return {std::chrono::seconds(1), [&disk, folders = std::move(folders)] {
            for (const std::string& folder : folders) std::ignore = disk.look(folder);
          }};
}

}  // namespace backstay::replica
