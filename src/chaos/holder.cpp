#include "chaos/holder.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/custody.h"
#include "chaos/hold_messages.h"
#include "chaos/opt_in.h"
#include "chaos/sampler.h"
#include "os/deadline.h"
#include "os/interrupt.h"
#include "os/machine.h"
#include "records/injection_marker.h"

namespace backstay::chaos {
namespace {

using namespace std::chrono_literals;
using End = FaultStatus::End;

constexpr Duration kTick = 50ms;
constexpr Duration kOldestHeat = 8s;
constexpr Duration kToCount = 5s;
constexpr Duration kToUndo = 2min;

Result<void> check_radius(const Survey& survey, const Limits& limits) {
  const auto refuse = [&](std::string_view struck, std::size_t radius) {
    return fail("it would strike {}, and the blast radius is {}{}{}", struck, radius,
                survey.notes.empty() ? "" : ". ", join(survey.notes, " "));
  };
  if (survey.processes > limits.processes)
    return refuse(fmt::format("{} process{}", survey.processes, survey.processes == 1 ? "" : "es"),
                  limits.processes);
  if (survey.gpus > limits.gpus) return refuse(counted(survey.gpus, "GPU"), limits.gpus);
  return {};
}

Result<void> check_heat(const Result<GpuHeat>& heat, const Limits& limits) {
  if (!heat) return fail("the GPUs' temperature and power cannot be read: {}", heat.error().message);
  if (limits.celsius && heat->celsius > *limits.celsius)
    return fail("a GPU is at {:g} C, above the temperature limit of {:g}", heat->celsius, *limits.celsius);
  if (limits.watts && heat->watts > *limits.watts)
    return fail("a GPU draws {:g} W, above the power limit of {:g}", heat->watts, *limits.watts);
  return {};
}

// Their harm and their responses cannot be told from this fault's.
std::vector<std::string> notes_of(const std::vector<Recovered>& others) {
  std::vector<std::string> notes;
  for (const Recovered& other : others) {
    if (other.is_held && find_kind(other.kind) != nullptr)
      notes.push_back(fmt::format("Run {} holds the fault {} on this node too.", other.id, other.kind));
  }
  return notes;
}

class Holder {
 public:
  Holder(LineChannel& runner, HoldRequest request)
      : runner_(runner), request_(std::move(request)), lease_(request_.limits.lease) {}

  int run() {
    if (const auto ready = prepare(); !ready) {
      custody_.reset();
      runner_.send(status_line("refused", {.end = End::kFailed, .why = ready.error().message}));
      return 2;
    }
    runner_.send(prepared_line(prepared_));
    lease_ = Deadline(request_.limits.lease);
    while (goes_on() && !is_ordered_) tick();
    if (goes_on()) inject();
    if (goes_on()) watch();
    finish();
    return status_.left_behind.empty() ? 0 : 1;
  }

 private:
  bool goes_on() const { return status_.end == End::kNotYet; }
  bool watches_heat() const { return request_.limits.celsius || request_.limits.watts; }

  void stop(End end, std::string why = "") {
    if (goes_on()) std::tie(status_.end, status_.why) = std::pair(end, std::move(why));
  }

  Result<void> check_kind() const {
    if (kind_ == nullptr)
      return fail("the backstay on {} has no fault \"{}\"", own_host_name(), request_.fault.kind);
    if (const std::string obstacle = kind_->obstacle != nullptr ? kind_->obstacle() : ""; !obstacle.empty())
      return fail("{} cannot do {}: {}", own_host_name(), kind_->name, obstacle);
    return kind_->scope == FaultKind::Scope::kNode ? check_node_opted_in(kind_->name) : Result<void>();
  }

  Result<void> look(const std::vector<std::string>& notes) {
    const auto looked = kind_->look(request_.fault, prepared_.survey);
    std::ranges::copy(notes, std::back_inserter(prepared_.survey.notes));
    return looked || notes.empty() ? looked : fail("{}. {}", looked.error().message, join(notes, " "));
  }

  Result<void> prepare() {
    Survey& survey = prepared_.survey;
    survey.facts.known = {
        {"scratch", Custody::scratch_of(request_.id)}, {"id", request_.id}, {"own_host", own_host_name()}};
    // What another fault has done, even if that ends meanwhile, must not be taken for the state to restore.
    const auto others = recover_all();
    return check_kind()
        .and_then([&] { return look(notes_of(others)); })
        .and_then([&] { return check_targets_are_free(survey.targets, others); })
        .and_then([&] { return check_radius(survey, request_.limits); })
        .and_then(
            [&] { return watches_heat() ? check_heat(read_gpu_heat(), request_.limits) : Result<void>(); })
        .and_then([&] { return Custody::take(request_.id, kind_->name, survey.targets); })
        .map([&](std::unique_ptr<Custody> custody) {
          custody_ = std::move(custody);
          prepared_.actions = kind_->actions(request_.fault, survey.facts);
        });
  }

  // Where all is done at once, as by a kill, the fault is whole even if its holder's job ends of it.
  bool is_over_at_once() const {
    const auto lasts = [](const Action& action) { return action.in_background || !action.undo.empty(); };
    return is_injected_ && kind_->fault_environment == nullptr &&
           std::ranges::none_of(prepared_.actions, lasts);
  }

  void listen(Duration patience) {
    for (auto word = runner_.receive(patience); word; word = runner_.receive({})) {
      lease_ = Deadline(request_.limits.lease);
      if (*word == "inject") is_ordered_ = true;
      if (*word == "end") stop(End::kAsked);
      if (*word == "beat" && goes_on()) runner_.send(status_line("status", status_));
    }
    if (asked_to_stop() && is_over_at_once()) stop(End::kDuration);
    if (asked_to_stop())
      stop(End::kLease, "its holder was told to end, as when the job or pod that it runs in ends");
    if (runner_.has_ended()) stop(End::kLease, "the runner has gone");
    if (lease_.passed()) stop(End::kLease, "the runner was not heard from for the length of the lease");
  }

  void tick() {
    custody_->promise_sign_within(request_.limits.lease + kToCount);
    listen(kTick);
  }

  Result<void> mark(Time end) {
    const Survey& survey = prepared_.survey;
    if (kind_->side == FaultKind::Side::kRunner) return {};
    return write_injection_marker(
        {request_.id, std::string(kind_->name), began_, end, survey.components, survey.glyphs});
  }

  void inject() {
    if (kind_->look_again != nullptr) {
      if (const auto looked = kind_->look_again(request_.fault, prepared_.survey.facts); !looked)
        return stop(End::kFailed, looked.error().message);
    }
    began_ = wall_clock();
    if (const auto marked = mark(began_ + request_.fault.duration + kToUndo); !marked)
      return stop(End::kFailed, marked.error().message);
    if (watches_heat()) heat_.emplace(read_gpu_heat, 500ms);
    next_heat_ = Deadline(kOldestHeat);
    for (const Action& action : prepared_.actions) {
      if (const auto done = custody_->apply(action); !done)
        stop(End::kFailed, fmt::format("{}: {}", action.says, done.error().message));
      is_injected_ = goes_on() && &action == &prepared_.actions.back();
      if (is_injected_) break;
      listen({});
      note_heat();
      if (!goes_on()) return;
    }
    is_injected_ = true;
    runner_.send(status_line("injected", status_));
  }

  void watch() {
    const Deadline duration(request_.fault.duration);
    Sampler<Hits> hits([count = kind_->hits, fault = request_.fault,
                        facts = prepared_.survey.facts] { return count(fault, facts); },
                       1s);
    while (goes_on()) {
      tick();
      note_hits(hits);
      note_heat();
      if (const auto failure = custody_->background_failure(); failure && !asked_to_stop())
        stop(End::kFailed, failure->message);
      if (duration.passed()) stop(End::kDuration);
    }
    // A breached limit waits for nothing. Otherwise a last count matters most where there is none yet.
    const bool has_hit = status_.hits.value_or(Hits()).count > 0;
    if (status_.end != End::kLimit)
      hits.wait_for_fresh(has_hit || status_.end == End::kLease ? 1s : kToCount);
    note_hits(hits);
  }

  void note_hits(Sampler<Hits>& sampler) {
    for (auto& hits : sampler.take()) {
      if (hits && hits->count >= status_.hits.value_or(Hits()).count) status_.hits = std::move(*hits);
    }
  }

  void note_heat() {
    if (!heat_) return;
    for (const auto& heat : heat_->take()) {
      next_heat_ = Deadline(kOldestHeat);
      const GpuHeat most = status_.heat.value_or(GpuHeat());
      if (heat) status_.heat = {std::max(most.celsius, heat->celsius), std::max(most.watts, heat->watts)};
      if (const auto within = check_heat(heat, request_.limits); !within)
        stop(End::kLimit, within.error().message);
    }
    if (next_heat_.passed()) stop(End::kLimit, "the GPUs' temperature and power cannot be read: no answer");
  }

  void finish() {
    heat_.reset();
    runner_.send(status_line("undoing", status_));
    status_.left_behind = custody_->undo();
    // If this fails, the first marker stands, whose end is later.
    if (began_ != Time() && status_.left_behind.empty()) (void)mark(wall_clock());
    runner_.send(status_line("ended", status_));
  }

  LineChannel& runner_;
  HoldRequest request_;
  const FaultKind* kind_ = find_kind(request_.fault.kind);
  Deadline lease_;
  Prepared prepared_;
  std::unique_ptr<Custody> custody_;
  FaultStatus status_;
  std::optional<Sampler<GpuHeat>> heat_;
  Deadline next_heat_{kOldestHeat};
  Time began_;
  bool is_ordered_ = false;
  bool is_injected_ = false;
};

}  // namespace

int run_holder() {
  const InterruptGuard guard(InterruptGuard::Effect::kWhenCarriedOut);
  LineChannel runner = LineChannel::of_standard_streams();
  auto request = request_from(runner.receive(1min).value_or(""));
  if (request) return Holder(runner, std::move(*request)).run();
  runner.send(status_line("refused", {.end = End::kFailed, .why = request.error().message}));
  return 2;
}

}  // namespace backstay::chaos
