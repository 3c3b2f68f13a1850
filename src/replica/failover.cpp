#include "replica/failover.h"

#include <future>

#include "base/text.h"
#include "os/deadline.h"
#include "os/files.h"
#include "os/interrupt.h"
#include "os/machine.h"
#include "replica/choosing.h"

namespace backstay::replica {
namespace {

using Clock = std::chrono::steady_clock;
using Outcome = Failover::Outcome;

Duration since(Clock::time_point start) { return std::chrono::floor<Duration>(Clock::now() - start); }

std::map<std::string, std::string> node_variables(const std::vector<std::string>& nodes) {
  return {{"BACKSTAY_NODES", join(nodes, ",")},
          {"BACKSTAY_NODE_COUNT", nodes.empty() ? "" : std::to_string(nodes.size())}};
}

class Run {
 public:
  Run(Disk& disk, Store& store, const FailoverRequest& request)
      : disk_(disk), cache_(store), request_(request), chooser_(disk, request, [this](std::uint64_t bytes) {
          if (bytes > 0) request_.fetched(fetched_bytes_ += bytes);
          return !called_off_ && !interrupted();
        }) {}

  Result<Failover> run() {
    const auto began = Clock::now();
    // A mistake in the arguments shows here, before anything is switched on.
    if (const auto seen = look(); !seen) return fail(Error{seen.error().message});
    for (const std::string& damage : scene_->far.survey().damage) request_.warn(cache_.store().name(damage));
    const ckpt::Claim* earlier = request_.latest_step ? nullptr : scene_->own_takeover();
    report_.fenced = report_.was_fenced = earlier != nullptr;
    report_.had_taken_over = scene_->own_takeover() != nullptr;
    report_.generation =
        earlier != nullptr ? earlier->generation : next_epoch(scene_->merged, scene_->far.bids());
    const auto done = request_.dry_run ? plan() : carry_out();
    if (interrupted() && !report_.started) return fail("interrupted; run it again to go on");
    if (!done) return fail(done.error());
    report_.damage = chooser_.damage();
    report_.met_later_step = chooser_.met_later_step();
    report_.fetched_bytes = fetched_bytes_;
    report_.took = since(began);
    return std::move(report_);
  }

 private:
  ckpt::Checked<void> look() {
    return look_at_both(disk_, cache_, request_.folder).map([&](Scene scene) { scene_ = std::move(scene); });
  }

  Result<void> plan() {
    const auto chosen = chooser_.choose(*scene_);
    if (!chosen) return fail(chosen.error());
    report_.outcome = *chosen != nullptr ? Outcome::kPlanned : Outcome::kNoSoundCopy;
    if (*chosen == nullptr) return {};
    if (!(*chosen)->waiting.empty() && !scene_->is_one_folder) fetched_bytes_ = (*chosen)->copy.size_bytes();
    return note_choice(**chosen);
  }

  Result<void> carry_out() {
    const auto& listed = scene_->merged.checkpoints;
    if (std::ranges::count(listed, ckpt::Standing::kCurrent, &ckpt::Listed::standing) == 0)
      return end(Outcome::kNoSoundCopy);
    if (auto made = make_folders(disk_, ckpt::path_in(request_.folder, kOwnFolder)); !made) return made;
    auto waking = std::async(std::launch::async, [this] { return wake_nodes(); });
    const auto began = Clock::now();
    auto chosen = choose();
    Duration fetching = since(began);
    if (!chosen || *chosen == nullptr) called_off_ = true;
    const bool too_few = waking.get();
    if (!too_few && chosen && *chosen != nullptr) {
      // While the nodes came up, a newer copy or a revocation may have arrived.
      const auto again = Clock::now();
      chosen = choose();
      fetching += since(again);
    }
    report_.stages.push_back({"fetch", fetching});
    if (too_few) return end(report_.nodes.empty() ? Outcome::kPowerOnFailed : Outcome::kTooFewNodes);
    if (!chosen) return fail(chosen.error());
    if (*chosen == nullptr) return end(Outcome::kNoSoundCopy);
    return note_choice(**chosen).and_then([&] { return fence(**chosen); }).and_then([&] { return resume(); });
  }

  Result<void> end(Outcome outcome) {
    report_.outcome = outcome;
    return {};
  }

  // True if too few are good, which calls off the fetch.
  bool wake_nodes() {
    if (!request_.power_on.empty()) {
      request_.note("powering on");
      const auto began = Clock::now();
      const auto done = output_of({.arguments = {"sh", "-c", request_.power_on},
                                   .environment = node_variables(request_.nodes.names),
                                   .time_limit = request_.nodes.wait});
      // One dead BMC fails such a command. So the checks decide, if there are any.
      if (!done) {
        request_.warn(since(began) >= request_.nodes.wait
                          ? fmt::format("the power-on command was ended after {}; allow more with --wait",
                                        format_duration(request_.nodes.wait))
                          : fmt::format("the power-on command failed: {}", done.error().message));
      }
      report_.stages.push_back({"power_on", since(began)});
      if (!done && request_.nodes.names.empty()) return !called_off_.exchange(true);
    }
    if (request_.nodes.names.empty()) return false;
    request_.note(fmt::format("waiting for {}", counted(request_.nodes.names.size(), "node")));
    const auto began = Clock::now();
    report_.nodes = wait_for_nodes(request_.nodes, called_off_, request_.note);
    report_.stages.push_back({"nodes", since(began)});
    return good_nodes(report_.nodes).size() < request_.nodes.least && !called_off_.exchange(true);
  }

  Result<const Fetched*> choose() {
    std::optional<Deadline> patience;
    for (unsigned failures = 1;; ++failures) {
      auto chosen = look().map_error([](auto&& flaw) { return Error{flaw.message}; }).and_then([&] {
        return chooser_.choose(*scene_);
      });
      if (!patience) patience.emplace(request_.nodes.wait);
      const Duration pause = std::min<Duration>(back_off(failures), std::chrono::seconds(15));
      if (chosen || called_off_ || interrupted() || patience->left() < pause) return chosen;
      request_.warn(fmt::format("{}; trying again in {}", chosen.error().message, format_duration(pause)));
      pause_for(pause);
    }
  }

  Result<void> note_choice(const Fetched& fetched) {
    const Copy& copy = fetched.copy;
    report_.resumed = copy;
    report_.path =
        copy.name == "." ? real_path(request_.folder) : ckpt::path_in(real_path(request_.folder), copy.name);
    if (scene_->far_is_primary()) report_.fenced_file = cache_.store().name(std::string(ckpt::kFencedName));
    note_abandoned(copy);
    return measure_loss(*scene_, copy, wall_clock()).map([&](Loss loss) { report_.loss = std::move(loss); });
  }

  void note_abandoned(const Copy& resumed) {
    const auto names = abandoned_in(disk_, *scene_, resumed);
    if (!names) request_.warn(names.error().message);
    report_.abandoned = names.value_or(Names());
    if (report_.abandoned.empty()) return;
    request_.warn(
        fmt::format("{} also holds {}, which the run does not go on from; load $BACKSTAY_CHECKPOINT, not the "
                    "latest there",
                    request_.folder, join(report_.abandoned, ", ")));
  }

  Result<void> fence(const Fetched& fetched) {
    if (interrupted()) return fail("interrupted");
    const auto began = Clock::now();
    return take_over(disk_, cache_, *scene_, fetched, report_.generation).map([&] {
      report_.fenced = true;
      report_.stages.push_back({"fence", since(began)});
    });
  }

  Result<void> resume() {
    if (request_.resume.empty() || interrupted()) return {};
    request_.note(report_.was_fenced ? "starting the resume command, unless it still runs"
                                     : "starting the resume command");
    const auto began = Clock::now();
    const std::string folder = real_path(request_.folder);
    const auto step = report_.resumed->step;
    Program program{.arguments = {"sh", "-c", request_.resume},
                    .environment = node_variables(good_nodes(report_.nodes)),
                    .time_limit = request_.resume_watch};
    program.environment.insert({{"BACKSTAY_FOLDER", folder},
                                {"BACKSTAY_CHECKPOINT", report_.path},
                                {"BACKSTAY_STEP", step ? std::to_string(*step) : ""}});
    report_.log = fmt::format("{}/{}/resume-{}.log", folder, kOwnFolder, epoch_of(report_.generation));
    return start_detached(program, report_.log).map([&](const Detached& started) {
      report_.started = started;
      if (started.status.value_or(0) != 0) report_.outcome = Outcome::kResumeFailed;
      report_.stages.push_back({"resume", since(began)});
    });
  }

  Disk& disk_;
  RecordCache cache_;
  const FailoverRequest& request_;
  std::atomic<bool> called_off_ = false;
  std::atomic<std::uint64_t> fetched_bytes_ = 0;
  Chooser chooser_;
  std::optional<Scene> scene_;
  Failover report_;
};

}  // namespace

std::string_view to_word(Outcome outcome) {
  constexpr std::array kWords{"done",          "planned",      "no-sound-copy", "power-on-failed",
                              "too-few-nodes", "resume-failed"};
  return kWords.at(static_cast<std::size_t>(outcome));
}

Result<Failover> fail_over(Disk& disk, Store& store, const FailoverRequest& request) {
  return Run(disk, store, request).run();
}

}  // namespace backstay::replica
