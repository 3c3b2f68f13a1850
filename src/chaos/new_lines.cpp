#include "chaos/new_lines.h"

#include <filesystem>
#include <thread>

#include "os/deadline.h"
#include "os/file_status.h"
#include "os/interrupt.h"

namespace backstay::chaos {

NewLines::NewLines(std::string path, std::shared_ptr<LiveLog> log, Duration patience)
    : path_(std::move(path)), log_(std::move(log)), patience_(patience) {}

NewLines::Batch NewLines::read_batch(const std::string& path, LiveLog& log) {
  constexpr std::size_t kMostBatchBytes = 1 << 20;
  Batch batch;
  batch.is_absent = !path_exists(path);
  if (batch.is_absent) {
    // The file may be yet to come, but a folder that is missing is a slip.
    const auto folder = std::filesystem::path(path).parent_path();
    if (!folder.empty() && !path_exists(folder))
      batch.end = fail("{}: there is no such folder", folder.string());
    return batch;
  }
  for (std::size_t bytes = 0; bytes < kMostBatchBytes;) {
    const auto line = log.next();
    if (!line) batch.end = fail(line.error());
    if (!line || !line->has_value()) return batch;
    bytes += batch.lines.emplace_back(line->value_or("")).size() + sizeof(std::string);
  }
  batch.has_more = true;
  return batch;
}

bool NewLines::awaits_batch() const {
  if (!reading_->pending.valid()) {
    std::packaged_task<Batch()> task([path = path_, log = log_] { return read_batch(path, *log); });
    reading_->pending = task.get_future();
    std::thread(std::move(task)).detach();
  }
  const Deadline patience(patience_);
  const Deadline when_interrupted(std::chrono::seconds(1));
  while (reading_->pending.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    if (patience.passed() || (interrupted() && when_interrupted.passed())) return false;
  }
  return true;
}

Result<void> NewLines::read(const std::function<void(std::string_view)>& take) const {
  // A batch that was begun earlier may have ended before the newest lines.
  for (bool is_old = reading_->pending.valid();; is_old = false) {
    if (!awaits_batch()) return fail("{}: its file system does not answer", path_);
    const Batch batch = reading_->pending.get();
    reading_->is_absent = batch.is_absent;
    for (const std::string& line : batch.lines) take(line);
    if (!batch.has_more && !is_old) return batch.end;
  }
}

}  // namespace backstay::chaos
