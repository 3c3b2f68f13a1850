#include "cli/disk_watch.h"

#include <future>
#include <thread>

#include "cli/option_values.h"

namespace backstay {
namespace {

// All that the thread uses.
struct Work {
  DiskWatch watch;
  Arguments arguments;
  Console console;
  std::mutex printing;
  bool given_up = false;
};

auto until_given_up(Work& work, const std::function<void(std::string_view)>& write) {
  return [&work, &write](std::string_view text) {
    const std::lock_guard lock(work.printing);
    if (!work.given_up) write(text);
  };
}

}  // namespace

std::optional<Error> DiskWatch::stall() const {
  const std::lock_guard lock(mutex_);
  if (!other_ || !other_->deadline.passed()) return disk_.stall(limit_);
  return Error{
      fmt::format("{}: the file system has not answered for {}", other_->path, format_duration(limit_))};
}

void DiskWatch::note(std::optional<Other> other) {
  const std::lock_guard lock(mutex_);
  other_ = std::move(other);
}

Result<int> run_watched(WatchedVerb verb, const Arguments& arguments, const Console& console) {
  const auto limit = duration_of(arguments, kDiskTimeoutOption.name, std::chrono::minutes(2));
  if (!limit) return fail(limit.error());
  const std::shared_ptr<Work> work(new Work{DiskWatch(*limit), arguments, console});
  work->console.out = until_given_up(*work, console.out);
  work->console.err = until_given_up(*work, console.err);
  std::packaged_task task([work, verb] { return verb(work->watch, work->arguments, work->console); });
  auto outcome = task.get_future();
  std::thread thread(std::move(task));
  while (outcome.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    const auto stall = work->watch.stall();
    if (!stall) continue;
    thread.detach();
    const std::lock_guard lock(work->printing);
    work->given_up = true;
    return fail("{}; check the mount, or allow more with {}", stall->message, kDiskTimeoutOption.name);
  }
  thread.join();
  return outcome.get();
}

}  // namespace backstay
