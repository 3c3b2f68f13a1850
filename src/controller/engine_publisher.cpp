#include "controller/engine_publisher.h"

#include <algorithm>

#include "base/text.h"
#include "controller/standing.h"
#include "os/interrupt.h"
#include "view/folded.h"

namespace backstay::fleet::engine {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kPublishedKey = "published";
constexpr std::size_t kMostInABatch = 500;
constexpr Duration kBetweenBatches = 100ms;
constexpr Duration kFirstPause = 10s;
constexpr Duration kLongestPause = 5min;

}  // namespace

Publisher::Publisher(Scheduler* scheduler, Core::Ties ties, Core& core)
    : scheduler_(scheduler),
      ties_(std::move(ties)),
      core_(core),
      is_on_record_(!ties_.store.value(kPublishedKey).value_or("").empty()),
      is_active_(scheduler != nullptr && ties_.settings.policy.enforce &&
                 (ties_.settings.publish || is_on_record_)) {
  if (ties_.settings.policy.enforce) return;
  if (is_on_record_) {
    ties_.log("it only advises, so the speed classes and risks that it has published stay as they are");
  } else if (ties_.settings.publish) {
    ties_.log("it only advises, so it publishes nothing");
  }
}

void Publisher::put(Shown shown) {
  {
    const std::scoped_lock lock(mutex_);
    shown_ = std::move(shown);
  }
  bell.ring();
}

Duration Publisher::turn() {
  std::unique_lock lock(mutex_);
  const auto shown = std::exchange(shown_, std::nullopt);
  lock.unlock();
  if (shown && is_active_) plan(*shown);
  if (queue_.empty() || interrupted()) return kUntilRung;
  if (!ties_.reconciler.has_holds_due()) publish_batch();
  return kBetweenBatches;
}

Standings Publisher::differences(const Standings& shown) const {
  Standings due;
  if (!ties_.settings.publish) {
    for (const auto& [name, there] : shown) {
      if (there != Standing{}) due[name] = {};
    }
    return due;
  }
  const Time now = ties_.clock.wall();
  core_.read([&](const Fleet& fleet, const Vitals&) {
    // A mistaken check must not close the fleet to jobs this way, when the breaker has stopped the drains.
    const bool is_storm = has_storm(fleet);
    for (const auto& [name, node] : fleet.state().nodes) {
      const auto there = node.seen ? shown.find(node.seen->name) : shown.end();
      if (there == shown.end() || (is_storm && there->second.risk && !there->second.is_garbled)) continue;
      const Standing wanted{.speed = node.speed_class, .risk = risk_of(node, now)};
      if (there->second != wanted) due[there->first] = wanted;
    }
  });
  return due;
}

void Publisher::plan(const Shown& shown) {
  const Standings due = differences(shown.standings);
  std::erase_if(written_, [&](const auto& entry) { return entry.second < shown.began; });
  std::erase_if(refused_, [&](const auto& entry) { return !due.contains(entry.first); });
  queue_.clear();
  for (const auto& [name, standing] : due) {
    if (!written_.contains(name) && !refused_.contains(name)) queue_.emplace_back(name, standing);
  }
  if (!refused_.empty() && ties_.clock.steady() >= next_retry_) queue_retries(due);
  tell_of_refusals();
  if (!ties_.settings.publish && due.empty() && shown.is_whole) end_removal();
}

// After the others, and those first that have waited longest, since a batch that fails whole ends the round.
void Publisher::queue_retries(const Standings& due) {
  const auto first = static_cast<std::ptrdiff_t>(queue_.size());
  for (const auto& entry : refused_) queue_.emplace_back(*due.find(entry.first));
  std::ranges::stable_sort(queue_.begin() + first, queue_.end(), {},
                           [&](const auto& entry) { return refused_.at(entry.first).ticket; });
  pause_ = std::min(2 * pause_, kLongestPause);
  next_retry_ = ties_.clock.steady() + pause_;
}

void Publisher::publish_batch() {
  is_on_record_ = is_on_record_ || ties_.store.set_value(kPublishedKey, "true").has_value();
  if (!is_on_record_) return queue_.clear();  // no later run would know to remove it
  Standings batch;
  for (; !queue_.empty() && batch.size() < kMostInABatch; queue_.pop_front()) batch.insert(queue_.front());
  const Refusals refusals = scheduler_->publish(batch);
  if (interrupted()) return;
  const Ticket ended = ties_.inbox.ticket();
  for (const auto& entry : batch) {
    written_[entry.first] = ended;
    refused_.erase(entry.first);
  }
  for (const auto& [name, why] : refusals) refused_[name] = {why, ended};
  if (refusals.size() == batch.size()) queue_.clear();
  tell_of_refusals();
}

void Publisher::tell_of_refusals() {
  std::vector<std::string> names;
  names.reserve(refused_.size());
  for (const auto& entry : refused_) names.push_back(entry.first);
  const std::string error =
      names.empty() ? "" : fmt::format("{}: {}", folded(std::move(names)), refused_.begin()->second.why);
  if (error == error_) return;
  core_.note_publishing(error);
  if (error.empty()) ties_.log("speed classes and risks are no longer refused");
  if (std::exchange(error_, error).empty()) {
    ties_.log("cannot publish the speed class and risk of " + error);
    pause_ = kFirstPause;
    next_retry_ = ties_.clock.steady() + pause_;
  }
}

void Publisher::end_removal() {
  if (!ties_.store.set_value(kPublishedKey, "")) return;
  is_active_ = false;
  ties_.log("publish is off, and every speed class and risk has been removed from the scheduler");
}

}  // namespace backstay::fleet::engine
