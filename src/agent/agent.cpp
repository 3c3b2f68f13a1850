#include "agent/agent.h"

#include <future>
#include <mutex>

#include "agent/complaints.h"
#include "agent/keeper.h"
#include "agent/link.h"
#include "agent/metrics.h"
#include "agent/save_schedule.h"
#include "agent/steady.h"
#include "agent/verdict_log.h"
#include "base/hosts.h"
#include "health/active_run.h"
#include "health/active_subject.h"
#include "health/gpu_subject.h"
#include "health/marker_reader.h"
#include "health/recording.h"
#include "health/station.h"
#include "net/http_server.h"
#include "os/deadline.h"
#include "os/file_lock.h"
#include "os/interrupt.h"
#include "os/machine.h"
#include "os/uptime.h"
#include "records/report_json.h"

namespace backstay::health {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSensorTimeLimit = 30s;
// Lets sensors that woke together be judged together, and bounds the work in a storm.
constexpr Duration kGathering = 50ms;

// The configuration or the choice of checks may have changed since they were saved.
std::vector<Finding> still_wanted(std::vector<Finding> faults, const AgentRequest& request) {
  for (Finding& fault : faults) apply_config(request.setup.config, fault);
  const Selection wanted = request.selection.without(request.setup.config.skip);
  std::erase_if(faults,
                [&](const Finding& fault) { return !is_fault(fault.status) || !wanted.wants(fault.name); });
  return faults;
}

std::vector<SensorSpec> sensors_of(const AgentRequest& request) {
  const Selection wanted = request.selection.without(request.setup.config.skip);
  std::vector<std::string_view> needed;
  // The metrics of GPUs are labelled with their holders.
  if (wanted.wants_any_of(gpu_subject())) needed.emplace_back("holders");
  if (!request.controller.url.empty()) {
    // Whatever is judged, a controller must know whether the GPUs are in use, and a load which ports there
    // are.
    needed.emplace_back("nvml");
    needed.emplace_back("gpu_bus");
    if (wanted.wants_any_of(active_subject())) needed.emplace_back("ports");
  }
  return sensors_for(wanted, needed);
}

// A reset makes devices vanish and links drop. What lasts shows once the repair is over.
void excuse_during_repair(Report& report) {
  for (Finding& finding : report.checks) {
    if (!is_fault(finding.status)) continue;
    finding.status = Status::kUnknown;
    finding.detail = "during a repair: " + finding.detail;
  }
}

// As slurmd does, it leaves out the domain.
Result<std::string> name_for_controller(const Inputs& inputs) {
  std::string name = inputs.node_name.empty() ? name_from_scheduler() : inputs.node_name;
  if (name.empty()) name = own_host_name().substr(0, own_host_name().find('.'));
  if (is_host_name(name)) return name;
  return fail("\"{}\" is no name for a node; give the scheduler's with --name", name);
}

class Agent final : fleet::Workshop {
 public:
  Agent(const AgentRequest& request, State state)
      : request_(request),
        config_(request.setup.config),
        steady_(config_, still_wanted(state.faults, request)),
        keeper_(request.state_folder, request.warn),
        state_(std::move(state)),
        // A scrape that came before the first readings must not resolve an alert.
        report_{.time = wall_clock(), .checks = steady_.faults()} {}

  Result<void> link_to_controller() {
    const auto node = name_for_controller(request_.setup.inputs);
    if (!node) return fail(node.error());
    auto client = fleet::ControllerClient::to(request_.controller);
    if (!client) return fail(client.error());
    request_.log(fmt::format("reporting as {} to {}", *node, client->url()));
    fleet::Workshop& workshop = *this;
    link_ = std::make_unique<fleet::Link>(request_, *node, std::move(*client), keeper_, workshop);
    desk_ = fleet::ComplaintDesk(
        [this](fleet::Complaint complaint) { return link_->complain(std::move(complaint)); });
    return {};
  }

  ServedResponse serve(const ServedRequest& request) {
    constexpr const char* kJson = "application/json";
    if (request.path == fleet::kComplaintsPath) return desk_.serve(request, time_since_boot());
    if (request.method != "GET" && request.method != "HEAD")
      return {.status = 405, .body = "only GET is served\n"};
    const std::lock_guard lock(mutex_);
    if (request.path == "/healthz")
      return alive_.passed() ? ServedResponse{.status = 503, .body = "stuck\n"}
                             : ServedResponse{.body = "ok\n"};
    if (request.path == "/metrics")
      return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
              .body = metrics_page(shown(), report_)};
    if (request.path == "/state") return {.content_type = kJson, .body = report_json(report_)};
    if (request.path == "/readings") return {.content_type = kJson, .body = recording()};
    return {.status = request.path == "/" ? 200U : 404U,
            .body = "see /state, /metrics, /readings and /healthz\n"};
  }

  void watch() {
    SensorSetup setup = request_.setup;
    setup.remembered = state_.last;
    since_ = keeper_.cleared();
    if (since_ && since_ != state_.last.since) steady_.forget();
    if (link_ && since_ && since_ != state_.last.since) link_->note_cleared();
    Station station(std::move(setup), sensors_of(request_),
                    {.time_limit = kSensorTimeLimit, .every = request_.every, .since = since_});
    bool news = true;
    for (Deadline overdue(0s); !interrupted();
         news = station.wait_for_news(link_ && link_->is_under_way() ? 100ms : 500ms)) {
      notice_repair(station);
      if (news || overdue.passed() || (!fresh_ && station.has_answered())) {
        std::this_thread::sleep_for(kGathering);
        judge_anew(station);
        overdue = Deadline(steady_.is_waiting() || verdict_log_.is_starting() ? 1s : 10s);
      }
      // A test that the signal has cut short says nothing about the node.
      if (link_ && !interrupted()) link_->step();
      if (std::exchange(sensors_wanted_, false)) station.ask_all();
      save_if_due(station);
    }
    if (link_) link_->save();
    keeper_.save_state(state_to_keep(station));
  }

 private:
  void ask_sensors() override {
    sensors_wanted_ = true;
    fresh_ = false;
  }
  const Readings* fresh_readings() const override { return fresh_ ? &state_.last : nullptr; }
  std::vector<Finding> held_faults() const override { return state_.faults; }
  bool is_saved() const override { return keeper_.is_idle(); }

  void clear(Time time) override {
    keeper_.clear(time);
    own_mark_ = time;
  }

  void start_load(Readings passive) override {
    load_ = std::async(std::launch::async, [this, passive = std::move(passive)] {
      const auto wants = [&](std::string_view check) { return request_.selection.wants(check); };
      return run_active_checks({.wants = wants, .on_progress = request_.log}, request_.setup, passive);
    });
  }

  std::optional<Load> take_load() override {
    if (load_.wait_for(0s) != std::future_status::ready) return std::nullopt;
    return load_.get();
  }

  // Until the first verdict, those are the readings of the last run.
  const Readings& shown() const { return judged_ ? state_.last : nothing_; }

  std::string recording() const {
    return recording_json(shown(), config_, request_.selection, report_, JsonWriter::Layout::kOneLine);
  }

  void notice_repair(Station& station) {
    const auto cleared = keeper_.cleared();
    if (!cleared || cleared == since_) return;
    since_ = cleared;
    station.set_since(*since_);
    fresh_ = false;
    forgetting_ = true;
    if (link_ && since_ != own_mark_) link_->note_cleared();
    request_.log(fmt::format("cleared: what happened before {} no longer counts", format_time(*since_)));
  }

  void judge_anew(Station& station) {
    const bool has_answered = station.has_answered();
    Readings readings = station.readings();
    if (interrupted()) return;  // the signal has ended the sensors' children, which is no fault of the node
    markers_.add_to(readings, state_.last);
    {
      const std::lock_guard lock(mutex_);
      // Until every sensor has read anew, some still tell of what came before the repair.
      if (forgetting_) {
        steady_.forget();
        state_.next = {};
        state_.last.before.clear();
      }
      state_.update(std::move(readings), config_.time(kRateWindow));
      const Case evidence{state_.last, config_, request_.setup.catalog};
      Report report = judge(evidence, request_.selection);
      const bool is_released = request_.setup.switches->gpu_released;
      if (is_released) excuse_during_repair(report);
      report_ = steady_.hold(std::move(report), time_since_boot(), is_released || is_settling(evidence));
      judged_ = true;
      alive_ = Deadline(2min);
    }
    fresh_ = fresh_ || has_answered;
    forgetting_ = forgetting_ && !fresh_;
    if (link_) link_->observe(report_, state_.last, fresh_);
    auto faults = steady_.faults();
    const VerdictLog::Change change = verdict_log_.tell_faults(state_.faults, faults);
    if (change.has_gone) saves_.note_change();
    if (change.has_come) saves_.note_new_fault();
    verdict_log_.tell_status(report_);
    state_.faults = std::move(faults);
  }

  void save_if_due(const Station& station) {
    const auto due = saves_.take_due();
    if (!due) return;
    keeper_.save_state(state_to_keep(station));
    if (due->of_fault) keeper_.add_to(Keeper::Ring::kFaults, report_.time, recording());
    if (due->of_minute) keeper_.add_to(Keeper::Ring::kMinutes, report_.time, recording());
  }

  std::string state_to_keep(const Station& station) const {
    if (state_.last.all(kStuckKind).empty()) return state_json(state_);
    State fuller = state_;
    fuller.keep_unread(station.setup().remembered);
    return state_json(fuller);
  }

  const AgentRequest& request_;
  const Config& config_;
  Steady steady_;
  Keeper keeper_;
  MarkerReader markers_{request_.setup};
  std::optional<Time> since_;
  std::optional<Time> own_mark_;  // of the last retest that passed
  bool forgetting_ = false;
  bool sensors_wanted_ = false;
  bool fresh_ = false;  // the verdict is of readings that were all taken since the sensors were last asked
  std::future<Load> load_;
  std::unique_ptr<fleet::Link> link_;
  fleet::ComplaintDesk desk_{nullptr};
  SaveSchedule saves_;
  VerdictLog verdict_log_{request_.log};
  const Readings nothing_{};

  // The server's thread reads these too; only the watching thread writes them.
  mutable std::mutex mutex_;
  State state_;
  Report report_;
  bool judged_ = false;
  Deadline alive_{2min};
};

}  // namespace

Result<void> run_agent(AgentRequest request) {
  request.setup.inputs.watching = true;
  const FileLock lock(request.state_folder + "/agent.lock");
  if (lock.is_anothers())
    return fail("another agent keeps its state in {}; stop it, or name another folder with --state",
                request.state_folder);
  Agent agent(request, load_state(Keeper::state_path(request.state_folder), request.warn));
  if (!request.controller.url.empty()) {
    if (auto linked = agent.link_to_controller(); !linked) return linked;
  }
  const auto server =
      HttpServer::listen(request.listen, [&](const ServedRequest& asked) { return agent.serve(asked); },
                         {.body_bytes = fleet::kMostComplaintBytes});
  if (!server) return fail(server.error());
  request.log(fmt::format("listening on {}", server->address()));
  agent.watch();
  return {};
}

}  // namespace backstay::health
