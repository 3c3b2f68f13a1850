#include "checkpoint/scribe.h"

#include <algorithm>

#include "checkpoint/reading.h"
#include "os/deadline.h"
#include "os/machine.h"

namespace backstay::ckpt {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kWritingThreads = 4;

}  // namespace

Scribe::Scribe(Duration timeout, Reports reports) : timeout_(timeout), reports_(std::move(reports)) {
  std::thread(&Scribe::work, this).detach();
}

void Scribe::take(Errand errand) {
  const std::lock_guard lock(mutex_);
  if (errand.memory) awaited_ = errand.save;
  errands_.push_back(std::move(errand));
  changed_.notify_all();
}

void Scribe::watch() {
  const auto stall = disk_.stall(timeout_);
  if (!stall) return;
  std::unique_lock lock(mutex_);
  if (!awaited_) return;
  const std::uint64_t sequence = awaited_->sequence;
  lock.unlock();
  report(sequence, fail(*stall));
}

bool Scribe::is_at_rest() const {
  const std::lock_guard lock(mutex_);
  return errands_.empty() || (!awaited_ && disk_.stall(timeout_));
}

bool Scribe::is_awaited(std::uint64_t sequence) const {
  const std::lock_guard lock(mutex_);
  return awaited_ && awaited_->sequence == sequence;
}

void Scribe::report(std::uint64_t sequence, const Result<void>& outcome) {
  const std::lock_guard lock(mutex_);
  if (!awaited_ || awaited_->sequence != sequence) return;
  reports_.outcome(*awaited_, outcome);
  awaited_.reset();
}

void Scribe::work() {
  for (std::unique_lock lock(mutex_);; errands_.pop_front()) {
    changed_.wait(lock, [&] { return !errands_.empty(); });
    const Errand& errand = errands_.front();
    lock.unlock();
    if (errand.memory) {
      write(errand);
    } else {
      announce_failure(disk_, errand.save, errand.failure);
    }
    lock.lock();
  }
}

void Scribe::write(const Errand& errand) {
  const std::uint64_t sequence = errand.save.sequence;
  // Once a save is reported as failed, the trainer is free to overwrite its memory.
  const auto abandoned = [&] { return !is_awaited(sequence); };
  std::optional<Deadline> for_others;
  // Every rank asks the same server.
  const Duration longest = std::clamp<Duration>(errand.save.origin.ranks * 1ms, 250ms, 4s);
  Duration pause = std::max<Duration>(errand.save.origin.ranks * 100us, 500us);
  const auto wait = [&] {
    if (!for_others) for_others.emplace(timeout_);
    pause = std::min(pause * 5 / 4, longest);
    std::this_thread::sleep_for(pause);
    return !for_others->passed() && !abandoned();
  };
  // The room may be needed for this very part.
  if (errand.save.origin.rank == 0) std::ignore = sweep_leftovers(disk_, errand.save.root);
  const Patience patience{wall_clock, wait, abandoned, [&] { return hurried_.load(); }, kWritingThreads};
  const auto outcome = save_part(disk_, errand.save, errand.bytes(), patience);
  report(sequence, outcome);
  if (outcome && errand.save.origin.rank == 0) tidy(errand);
}

void Scribe::tidy(const Errand& errand) {
  if (!errand.retention.keep) return;
  const std::string& root = errand.save.root;
  const auto is_sound = [&](CheckpointId id) {
    if (errand.damaged.contains(id)) return false;
    const auto flaws = verify_checkpoint(disk_, path_in(root, name_of(id)), id, Depth::kTrailers);
    if (!flaws.empty())
      reports_.warning(fmt::format("step {} is unsound: {}", id.step, flaws.front().message));
    return flaws.empty();
  };
  const auto tidied = survey_folder(disk_, root).and_then([&](const Survey& survey) -> Result<void> {
    for (const CheckpointId id : plan_removals(survey, errand.retention, is_sound)) {
      if (const auto removed = remove_checkpoint(disk_, root, id); !removed) return fail(removed.error());
    }
    return {};
  });
  if (!tidied) reports_.warning("old checkpoints were not removed: " + tidied.error().message);
}

}  // namespace backstay::ckpt
