#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace backstay::chaos {

// Takes a reading again and again on a thread of its own, which is left behind if it hangs: a fault may well
// stall what it reads, and the lease must end all the same. So `read` must own all that it uses.
template <typename T>
class Sampler {
 public:
  Sampler(std::function<Result<T>()> read, Duration every) {
    std::thread([shared = shared_, read = std::move(read), every] {
      std::unique_lock lock(shared->mutex);
      while (!shared->is_dropped) {
        const std::uint64_t number = ++shared->begun;
        shared->is_wanted = false;
        lock.unlock();
        auto reading = read();
        lock.lock();
        shared->unread.push_back(std::move(reading));
        shared->finished = number;
        shared->changed.notify_all();
        shared->changed.wait_for(lock, every, [&] { return shared->is_dropped || shared->is_wanted; });
      }
    }).detach();
  }
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  ~Sampler() {
    const std::lock_guard lock(shared_->mutex);
    shared_->is_dropped = true;
    shared_->changed.notify_all();
  }

  // Those since the last call.
  std::vector<Result<T>> take() {
    const std::lock_guard lock(shared_->mutex);
    return std::exchange(shared_->unread, {});
  }

  // Until one has been taken that began after this call.
  void wait_for_fresh(Duration patience) {
    std::unique_lock lock(shared_->mutex);
    shared_->is_wanted = true;
    shared_->changed.notify_all();
    shared_->changed.wait_for(lock, patience,
                              [&, begun = shared_->begun] { return shared_->finished > begun; });
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<Result<T>> unread;
    std::uint64_t begun = 0, finished = 0;
    bool is_wanted = false, is_dropped = false;
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace backstay::chaos
