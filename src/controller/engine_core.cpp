#include "controller/engine_core.h"

#include <algorithm>

#include "controller/audit_line.h"

namespace backstay::fleet::engine {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTick = 1s;
constexpr Duration kRollCall = 5s;
constexpr Duration kStall = 10s;
constexpr Duration kSlowestLook = 1min;
constexpr Duration kLeastPause = 250ms;
constexpr Duration kLongestPause = 5s;

}  // namespace

bool has_storm(const Fleet& fleet) {
  return std::ranges::count(fleet.state().incidents, Incident::Kind::kStorm, &Incident::kind) > 0;
}

Core::Core(Ties ties, FleetState state)
    : ties_(std::move(ties)),
      has_scheduler_(ties_.settings.scheduler != Settings::SchedulerKind::kNone),
      timeline_(ties_.clock),
      fleet_(ties_.settings.policy, std::move(state), has_scheduler_) {
  vitals_.started = timeline_.now();
  vitals_.scheduler = Settings::kSchedulerNames.at(static_cast<std::size_t>(ties_.settings.scheduler));
}

Duration Core::turn() {
  std::vector<Call> calls = ties_.inbox.take_calls();
  take_turn(calls, true);
  if (ties_.inbox.has_calls()) return 0s;
  return std::clamp<Duration>(std::max(next_tick_, next_try_) - ties_.clock.steady(), 0s, kTick);
}

bool Core::last_turn() {
  std::vector<Call> none;
  next_try_ = {};
  return take_turn(none, false);
}

void Core::read(const std::function<void(const Fleet&, const Vitals&)>& reader) const {
  const std::scoped_lock lock(mutex_);
  reader(fleet_, vitals_);
}

void Core::note_look(const std::string& error) {
  const std::scoped_lock lock(mutex_);
  vitals_.scheduler_error = error;
  if (error.empty()) vitals_.last_look = ties_.clock.wall();
  vitals_.scheduler_failures += error.empty() ? 0 : 1;
}

void Core::note_inventory(const std::string& error) {
  const std::scoped_lock lock(mutex_);
  vitals_.inventory_error = error;
}

void Core::note_publishing(const std::string& error) {
  const std::scoped_lock lock(mutex_);
  vitals_.publish_error = error;
}

void Core::wind_down() {
  const std::scoped_lock lock(mutex_);
  is_winding_down_ = true;
}

bool Core::take_turn(std::vector<Call>& calls, bool may_tick) {
  news_.add(ties_.inbox.take_news());
  Aftermath aftermath;
  {
    const std::scoped_lock lock(mutex_);
    keep_time(aftermath);
    const bool is_stored = timeline_.steady() >= next_try_ && try_batch(calls, may_tick, aftermath);
    note_heard(calls);
    for (Call& call : calls) answer(call, is_stored);
  }
  if (aftermath.committed) ties_.reconciler.want(std::move(aftermath.wishes), *aftermath.committed);
  auto& [to_run, not_run] = aftermath.jobs;
  for (Job& job : to_run) ties_.tasks.add(std::move(job));
  if (!not_run.empty()) ties_.inbox.put(News{.tasks = not_run});
  for (Call& call : calls) call.done(std::move(call.outcome));
  for (const std::string& line : aftermath.lines) ties_.log(line);
  return !to_run.empty() || !not_run.empty();
}

void Core::keep_time(Aftermath& aftermath) {
  const Duration before = timeline_.steady();
  timeline_.advance();
  // It is no agent's fault if we were frozen.
  if (timeline_.steady() - before > kStall) listening_since_ = timeline_.steady();
  // To the lifecycle a step is a restart, after which time limits begin anew. That would disown a task.
  if (!timeline_.has_stepped() || running_tasks_ > 0) return;
  const Duration step = timeline_.follow_step();
  must_start_ = true;
  aftermath.lines.push_back(fmt::format("the clock was set {} by {}, so time limits begin anew",
                                        step > 0s ? "forward" : "back",
                                        format_duration(std::chrono::abs(step))));
}

bool Core::try_batch(std::vector<Call>& calls, bool may_tick, Aftermath& aftermath) {
  if (!is_loaded_) {
    back_off(Error{vitals_.store_error}, aftermath);
    return false;
  }
  Batch batch{.fleet = fleet_, .roster = roster_, .time = timeline_.now()};
  fill(batch, calls, may_tick);
  if (!batch.is_empty()) {
    const auto stored = ties_.store.commit(batch.inputs, batch.changes, fleet_.state(), batch.probe);
    if (!stored) {
      back_off(stored.error(), aftermath);
      return false;
    }
    pause_ = {};
  }
  if (!vitals_.store_error.empty() && (!batch.is_empty() || can_write())) {
    aftermath.lines.emplace_back("the store can be written again");
    vitals_.store_error.clear();
  }
  follow_up(batch, aftermath);
  launch(batch, !may_tick, aftermath);
  news_ = {};
  return true;
}

// On a quiet fleet nothing else would show that the trouble is over.
bool Core::can_write() {
  if (ties_.store.set_value("write_tested", format_time(timeline_.now()))) return true;
  next_try_ = timeline_.steady() + pause_;
  return false;
}

void Core::fill(Batch& batch, std::vector<Call>& calls, bool may_tick) {
  if (must_start_) batch.apply("", Started{.restored = ties_.store.is_restored().value_or(true)});
  news_reader_.apply(news_, batch);
  for (Call& call : calls) {
    const std::size_t nodes = fleet_.state().nodes.size();
    apply_call(call, batch);
    const auto* sent = std::get_if<Reports>(&call.what);
    if (sent != nullptr && fleet_.state().nodes.size() > nodes)
      news_reader_.label_newcomer(sent->node, batch);
  }
  if (!may_tick || timeline_.steady() < next_tick_) return;
  next_tick_ = timeline_.steady() + kTick;
  note_heard(calls);
  find_lost_agents(batch);
  batch.apply("", Tick{});
}

void Core::note_heard(const std::vector<Call>& calls) {
  for (const Call& call : calls) {
    const auto* sent = std::get_if<Reports>(&call.what);
    const Node* node = sent != nullptr ? roster_.find(fleet_, sent->node) : nullptr;
    if (node == nullptr) continue;
    heard_[node->name] = timeline_.steady();
    vitals_.last_heard[node->name] = timeline_.now();
  }
}

void Core::find_lost_agents(Batch& batch) {
  const Duration now = timeline_.steady();
  const Duration limit = ties_.settings.lost_after;
  if (now < next_roll_call_ || now - listening_since_ < limit) return;
  next_roll_call_ = now + std::min(kRollCall, limit / 4);
  std::vector<std::string> lost;
  for (const auto& [name, node] : fleet_.state().nodes) {
    if (!node.report || node.agent_lost) continue;
    const auto heard = heard_.find(name);
    if (heard == heard_.end() || now - heard->second >= limit) lost.push_back(name);
  }
  for (const std::string& name : lost) batch.apply(name, AgentLost{});
}

void Core::follow_up(Batch& batch, Aftermath& aftermath) {
  aftermath.committed = batch.time;
  const bool was_storm = std::exchange(is_storm_, has_storm(fleet_));
  const auto wish_for = [&](const std::string& name) {
    aftermath.wishes.push_back(wish_of(fleet_, name, batch.sighted.contains(name)));
  };
  const bool is_for_all = must_start_ || must_wish_for_all_ || was_storm != is_storm_;
  if (is_for_all) {
    for (const auto& entry : fleet_.state().nodes) wish_for(entry.first);
  }
  for (const std::string& name : batch.changes.nodes) {
    const bool is_forgotten = fleet_.find(name) == nullptr;
    if (!is_for_all || is_forgotten) wish_for(name);
    if (!is_forgotten) continue;
    roster_.remove(name);
    news_reader_.forget(name);
    heard_.erase(name);
    vitals_.last_heard.erase(name);
  }
  for (const AuditRecord& record : batch.changes.audit) {
    if (is_worth_logging(record)) aftermath.lines.push_back(audit_line(record));
  }
  must_start_ = must_wish_for_all_ = false;
}

void Core::launch(Batch& batch, bool is_last, Aftermath& aftermath) {
  if (news_.look && news_.look->is_whole) sighted_ = news_.look->began_at;
  const Duration oldest = timeline_.steady() - ties_.settings.look_every - kSlowestLook;
  const bool is_sight_fresh = !has_scheduler_ || (sighted_ && *sighted_ >= oldest);
  std::vector<Job> jobs;
  for (Launch& launched : batch.changes.launches) {
    if (launched.task == Task::kRepair && !is_sight_fresh)
      aftermath.lines.push_back(launched.node + ": its repair waits until the scheduler answers");
    const Node* node = fleet_.find(launched.node);
    Node copy = node != nullptr ? *node : Node{.name = launched.node};
    jobs.push_back({std::move(launched), std::move(copy), batch.time});
  }
  // The ends of an earlier run's commands come first, and were never counted.
  running_tasks_ -= std::min(running_tasks_, news_.tasks.size());
  running_tasks_ += jobs.size();
  aftermath.jobs = gate_.pass(std::move(jobs), fleet_, is_sight_fresh, is_last);
}

void Core::reload() {
  // Dropped first, so that there are never two fleets in memory.
  fleet_ = Fleet(ties_.settings.policy, {}, has_scheduler_);
  auto state = ties_.store.load();
  is_loaded_ = state.has_value();
  if (state) {
    fleet_ = Fleet(ties_.settings.policy, std::move(*state), has_scheduler_);
  } else {
    vitals_.store_error = state.error().message;
  }
  roster_ = Roster(fleet_);
  must_wish_for_all_ = true;
}

// A reload of a large fleet is dear, so it may take a tenth of the time at most.
void Core::back_off(const Error& error, Aftermath& aftermath) {
  if (vitals_.store_error.empty())
    aftermath.lines.push_back(
        fmt::format("refusing all changes until the store can be written: {}", error.message));
  vitals_.store_error = error.message;
  ++vitals_.store_failures;
  const Duration began = ties_.clock.steady();
  reload();
  const Duration now = ties_.clock.steady();
  pause_ = std::clamp(2 * pause_, kLeastPause, kLongestPause);
  next_try_ = now + std::max(pause_, 10 * (now - began));
}

void Core::answer(Call& call, bool is_stored) {
  if (!is_stored) {
    call.outcome = Reply{};
    if (!is_sign_of_life(call, fleet_, roster_)) {
      call.outcome = tl::unexpected(Refusal{Refusal::Kind::kUnavailable,
                                            "the controller cannot write its store: " + vitals_.store_error});
    }
  }
  const auto* sent = std::get_if<Reports>(&call.what);
  if (sent == nullptr || !call.outcome) return;
  const Node* node = roster_.find(fleet_, sent->node);
  const Duration every = ties_.settings.report_every;
  call.outcome = node != nullptr ? reply_to(*node, fleet_, every) : Reply{.report_every = every};
  std::optional<Request>& request = call.outcome->request;
  if (is_winding_down_ && request && request->kind == Request::Kind::kReleaseGpu) request.reset();
  vitals_.reports += sent->reports.size();
}

}  // namespace backstay::fleet::engine
