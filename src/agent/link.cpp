#include "agent/link.h"

#include "agent/summary.h"
#include "agent/trial.h"
#include "gpu/keys.h"
#include "health/injected.h"
#include "os/machine.h"
#include "os/uptime.h"

namespace backstay::fleet {
namespace {

using namespace std::chrono_literals;

template <typename Enum, std::size_t N>
std::string_view name_in(const std::array<std::string_view, N>& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

}  // namespace

Link::Link(const health::AgentRequest& request, const std::string& node, ControllerClient client,
           health::Keeper& keeper, Workshop& workshop)
    : Link(request, load_link(health::Keeper::link_path(request.state_folder), node, request.warn),
           std::move(client), keeper, workshop) {}

Link::Link(const health::AgentRequest& request, LinkFile saved, ControllerClient client,
           health::Keeper& keeper, Workshop& workshop)
    : request_(request),
      node_(saved.node),
      keeper_(keeper),
      saved_(saved.errands),
      errands_(saved.errands, request.setup, request.selection, workshop),
      gpus_(saved.outbox.last ? saved.outbox.last->labels : Labels()),
      hardware_(saved.outbox.last ? saved.outbox.last->hardware : ""),
      reporter_(std::move(client), node_, std::move(saved.outbox), request.log) {}

Labels Link::labels_in(const health::Readings& readings) {
  if (const auto& files = request_.setup.inputs.files; files && machine_stale_.passed()) {
    machine_ = machine_labels(*files);
    machine_stale_ = Deadline(5min);
  }
  gpus_ = gpu_labels(readings, gpus_);
  Labels labels = request_.labels;
  labels.insert(gpus_.begin(), gpus_.end());
  labels.insert(machine_.begin(), machine_.end());
  return labels;
}

void Link::observe(const health::Report& report, const health::Readings& readings, bool has_all) {
  errands_.note_gpus(readings);
  AgentReport summary = summary_of(report);
  // Until the driver has been read, a busy node would pass for idle.
  if (!now_ && !has_all && !starting_.passed()) return;
  const bool gpus_unread = readings.all(health::gpu::kKind).empty() && gpus_.contains("gpu_model");
  if (!gpus_unread || hardware_.empty()) hardware_ = summary.hardware;
  summary.hardware = hardware_;
  summary.boot_id = request_.setup.boot_id;
  summary.labels = labels_in(readings);
  summary.busy = !errands_.is_loading(time_since_boot()) && !holder_of_gpus(readings).empty();
  summary.gpu_released = errands_.has_released();
  summary.drill_end = health::end_of_drill_that_probes_feel(readings);
  reporter_.offer(summary);
  now_ = std::move(summary);
}

void Link::heed(const Courier::Heard& heard, Duration uptime) {
  const auto& request = heard.request;
  if (errands_.drop_unless(request, uptime)) request_.log("the controller has withdrawn that request");
  if (request && errands_.take(*request, heard.has_all, uptime))
    request_.log(fmt::format("request {}: {}", request->id, name_in(Request::kKindNames, request->kind)));
}

void Link::step() {
  if (!now_) return;
  const Duration uptime = time_since_boot();
  if (const auto heard = reporter_.take_reply()) heed(*heard, uptime);
  if (errands_.drop_if_unheard(uptime))
    request_.log("that request is put off until the controller repeats it");
  save();
  if (auto answer = errands_.step(uptime)) {
    request_.log(fmt::format("request {}: {}: {}", answer->id,
                             name_in(Answer::kOutcomeNames, answer->outcome), answer->detail));
    AgentReport report = now_.value_or(AgentReport());
    report.time = wall_clock();
    report.gpu_released = errands_.has_released();
    report.answer = std::move(answer);
    reporter_.offer(std::move(report));
  }
  save();
}

void Link::save() {
  if (!reporter_.take_change() && saved_ == errands_.memory()) return;
  saved_ = errands_.memory();
  keeper_.save_link(link_json({node_, reporter_.contents(), saved_}));
}

}  // namespace backstay::fleet
