#include "controller/engine_reconciler.h"

#include <algorithm>

#include "os/interrupt.h"

namespace backstay::fleet::engine {
namespace {

using namespace std::chrono_literals;

// By Need. A new drain waits for the call under way, so the less urgent calls are short.
constexpr std::array<std::size_t, 3> kMostInACall{256, 64, 32};
constexpr Duration kFirstPause = 500ms;

bool is_settled(const WantedNode& wanted, const Reconciled& result) {
  const bool is_busy = !result.work.empty() || (result.seen && result.seen->busy);
  return result.obstacle.empty() && (!result.seen || result.seen->hold == wanted.hold) &&
         (wanted.hold == Hold::kNone || !is_busy);
}

}  // namespace

Wish wish_of(const Fleet& fleet, const std::string& name, bool was_sighted) {
  const Node* node = fleet.find(name);
  auto wanted = node != nullptr ? fleet.wanted(*node) : std::nullopt;
  if (!wanted) return {.node = name};
  wanted->name = scheduler_name(*node);
  const bool has_drifted = node->seen && node->seen->hold != wanted->hold;
  return {.node = name,
          .wanted = std::move(wanted),
          .phase_since = node->since,
          .has_drifted = has_drifted,
          .has_remains = !node->obstacle.empty() || !node->work.empty(),
          .was_sighted = was_sighted};
}

void Reconciler::want(std::vector<Wish> wishes, Time as_of) {
  bool any_due = false;
  {
    const std::scoped_lock lock(mutex_);
    for (Wish& wish : wishes) any_due = take(std::move(wish)) || any_due;
    wishes_as_of_ = as_of;
  }
  if (any_due) bell.ring();
}

// Returns whether that has made the node due.
bool Reconciler::take(Wish wish) {
  if (!wish.wanted) {
    targets_.erase(wish.node);
    return false;
  }
  const auto [entry, is_new] = targets_.try_emplace(wish.node);
  Target& target = entry->second;
  const bool is_about_a_hold = wish.wanted->hold != Hold::kNone || wish.has_drifted;
  if (is_new || target.wanted != *wish.wanted) {
    const bool needs_call = is_about_a_hold || wish.has_remains || !is_shown(wish);
    target = {.wanted = std::move(*wish.wanted), .version = ++versions_};
    if (!needs_call) return false;
  } else {
    const bool is_worth_a_try = wish.was_sighted && (is_about_a_hold || target.due);
    if (!is_worth_a_try && !(wish.has_drifted && !target.due)) return false;
    target.version = ++versions_;
  }
  target.due = clock_.steady();
  target.need = is_about_a_hold ? Need::kHold : Need::kPhase;
  return true;
}

// After a restart, a healthy node whose phase was passed on by the last run needs no call.
bool Reconciler::is_shown(const Wish& wish) const {
  const bool is_plain = wish.wanted->phase == name_of(Phase::kHealthy) && !wish.wanted->is_faulty;
  return !manner_.shows_phase ||
         (!wishes_as_of_ && is_plain && manner_.shown_until && wish.phase_since <= *manner_.shown_until);
}

void Reconciler::retry_now() {
  {
    const std::scoped_lock lock(mutex_);
    for (auto& [node, target] : targets_) {
      if (target.due) target.due = clock_.steady();
    }
  }
  bell.ring();
}

bool Reconciler::has_holds_due() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(
      targets_, [](const auto& entry) { return entry.second.due && entry.second.need == Need::kHold; });
}

std::optional<Time> Reconciler::shown_until() const {
  const std::scoped_lock lock(mutex_);
  const bool has_untried = std::ranges::any_of(
      targets_, [](const auto& entry) { return entry.second.due && entry.second.need != Need::kRetry; });
  return manner_.shows_phase && !has_untried ? called_as_of_ : std::nullopt;
}

Reconciler::Round Reconciler::next_round() const {
  const std::scoped_lock lock(mutex_);
  const Duration now = clock_.steady();
  Round round;
  std::vector<const decltype(targets_)::value_type*> due;
  for (const auto& entry : targets_) {
    const auto& when = entry.second.due;
    if (when && *when <= now) due.push_back(&entry);
    if (when && *when > now) round.rest = std::min(round.rest, *when - now);
  }
  std::ranges::stable_sort(
      due, {}, [](const auto* entry) { return std::pair(entry->second.need, *entry->second.due); });
  for (const auto* entry : due) {
    const auto& [node, target] = *entry;
    if (target.need != due.front()->second.need) break;
    if (round.nodes.size() == kMostInACall.at(static_cast<std::size_t>(target.need))) break;
    round.nodes.push_back(node);
    round.wanted.push_back(target.wanted);
    round.versions.push_back(target.version);
  }
  return round;
}

Duration Reconciler::turn() {
  if (scheduler_ == nullptr || interrupted()) return kUntilRung;
  const Round round = next_round();
  if (round.nodes.empty()) return round.rest;
  std::vector<Reconciled> results = scheduler_->reconcile(round.wanted);
  const Ticket ended = inbox_.ticket();
  News news;
  for (std::size_t i = 0; i < round.nodes.size(); ++i) {
    const auto found = std::ranges::find(results, round.wanted[i].name, &Reconciled::name);
    Reconciled result =
        found != results.end() ? *found : Reconciled{.obstacle = "the scheduler did not answer"};
    // A call that our own stop cut short has met no obstacle worth recording.
    if (interrupted() && result.did.empty()) continue;
    settle(round.nodes[i], round.versions[i], result);
    news.effects.emplace(round.nodes[i], Effect{ended, std::move(result)});
  }
  inbox_.put(std::move(news));
  return 0s;
}

void Reconciler::settle(const std::string& node, std::uint64_t version, const Reconciled& result) {
  const std::scoped_lock lock(mutex_);
  called_as_of_ = wishes_as_of_;
  const auto entry = targets_.find(node);
  if (entry == targets_.end()) return;
  Target& target = entry->second;
  if (target.version != version) return;
  if (is_settled(target.wanted, result)) {
    target.due.reset();
    target.pause = {};
    return;
  }
  target.pause = std::min(std::max(2 * target.pause, kFirstPause), manner_.longest_pause);
  target.due = clock_.steady() + target.pause;
  target.need = Need::kRetry;
}

}  // namespace backstay::fleet::engine
