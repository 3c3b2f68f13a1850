#pragma once

// What the store keeps of each type, and under which key: one list for writing and reading. A key is stored,
// so never give one another meaning. A row from before a field was added gives it its default; the default
// of a text, a list or an optional must be empty. A test fails if a member is missing here.

#include <concepts>
#include <type_traits>

#include "controller/changes.h"
#include "records/probe_result.h"

namespace backstay::fleet::stored {

template <typename Given, typename T>
concept Is = std::same_as<std::remove_const_t<Given>, T>;

constexpr const auto& names(Status) { return health::kStatusNames; }
constexpr const auto& names(Request::Kind) { return Request::kKindNames; }
constexpr const auto& names(Answer::Outcome) { return Answer::kOutcomeNames; }
constexpr const auto& names(Hold) { return kHoldNames; }
constexpr const auto& names(SpeedClass) { return kSpeedClassNames; }
constexpr const auto& names(Phase) { return kPhaseNames; }
constexpr const auto& names(Cause) { return kCauseNames; }
constexpr const auto& names(Step) { return kStepNames; }
constexpr const auto& names(Ordered::State) { return Ordered::kStateNames; }
constexpr const auto& names(Order::Verb) { return Order::kVerbNames; }
constexpr const auto& names(Task) { return kTaskNames; }
constexpr const auto& names(AuditRecord::Kind) { return AuditRecord::kKindNames; }
constexpr const auto& names(Incident::Kind) { return Incident::kKindNames; }

// In the order of Input::what.
inline constexpr std::array<std::string_view, 9> kInputNames{
    "tick", "started", "reported", "agent-lost", "seen", "acted", "order", "task-ended", "probed"};
static_assert(kInputNames.size() == std::variant_size_v<decltype(Input::what)>);

void fields(Is<Finding> auto& it, auto& field) {
  field("status", it.status);
  field("component", it.component);
  field("detail", it.detail);
  field("reading", it.reading);
  field("limit", it.limit);
  field("glyph", it.glyph);
  field("action", it.action);
  field("may_pass", it.may_pass);
  field("of_job", it.of_job);
  field("is_timed", it.is_timed);
  field("injected", it.injected);
  field("name", it.name);
  field("ignored", it.ignored);
  field("gpu_index", it.gpu_index);
  field("gpu_uuid", it.gpu_uuid);
  field("since", it.since);
}

void fields(Is<Request> auto& it, auto& field) {
  field("id", it.id);
  field("kind", it.kind);
}

void fields(Is<Answer> auto& it, auto& field) {
  field("id", it.id);
  field("outcome", it.outcome);
  field("detail", it.detail);
  field("faults", it.faults);
}

void fields(Is<Complaint> auto& it, auto& field) {
  field("job", it.job);
  field("text", it.text);
}

void fields(Is<AgentReport> auto& it, auto& field) {
  field("stream", it.stream);
  field("sequence", it.sequence);
  field("time", it.time);
  field("boot_id", it.boot_id);
  field("status", it.status);
  field("faults", it.faults);
  field("hardware", it.hardware);
  field("labels", it.labels);
  field("busy", it.busy);
  field("gpu_released", it.gpu_released);
  field("drill_end", it.drill_end);
  field("answer", it.answer);
  field("complaint", it.complaint);
}

void fields(Is<SeenNode> auto& it, auto& field) {
  field("name", it.name);
  field("hold", it.hold);
  field("others_hold", it.others_hold);
  field("maintenance", it.maintenance);
  field("up", it.up);
  field("busy", it.busy);
  field("labels", it.labels);
}

void fields(Is<Canary> auto& it, auto& field) {
  field("kind", it.kind);
  field("speed", it.speed);
  field("loss", it.loss);
}

void fields(Is<PayloadFigure> auto& it, auto& field) {
  field("collective", it.collective);
  field("bytes", it.bytes);
  field("seconds", it.seconds);
  field("bus_bytes_s", it.bus_bytes_s);
}

void fields(Is<ProbedNode> auto& it, auto& field) {
  field("name", it.name);
  field("status", it.status);
  field("glyph", it.glyph);
  field("detail", it.detail);
  field("speed", it.speed);
  field("bus_bytes_s", it.bus_bytes_s);
  field("hardware", it.hardware);
  field("canary", it.canary);
}

void fields(Is<ProbedLink> auto& it, auto& field) {
  field("name", it.name);
  field("detail", it.detail);
  field("nodes", it.nodes);
}

void fields(Is<ProbeResult> auto& it, auto& field) {
  field("time", it.time);
  field("method", it.method);
  field("status", it.status);
  field("summary", it.summary);
  field("nodes", it.nodes);
  field("links", it.links);
  field("payloads", it.payloads);
}

void fields(Is<Maintenance> auto& it, auto& field) {
  field("reason", it.reason);
  field("until", it.until);
}

void fields(Is<Loss> auto& it, auto& field) {
  field("since", it.since);
  field("covered", it.covered);
}

void fields(Is<Ordered> auto& it, auto& field) {
  field("state", it.state);
  field("since", it.since);
  field("name", it.name);
}

void fields(Is<Node> auto& it, auto& field) {
  field("name", it.name);
  field("phase", it.phase);
  field("since", it.since);
  field("cause", it.cause);
  field("reason", it.reason);
  field("evidence", it.evidence);
  field("fatal", it.fatal);
  field("injected", it.injected);
  field("blocked", it.blocked);
  field("hold", it.hold);
  field("held_since", it.held_since);
  field("step", it.step);
  field("step_since", it.step_since);
  field("request", it.request);
  field("requests", it.requests);
  field("tries", it.tries);
  field("report", it.report);
  field("agent_lost", it.agent_lost);
  field("seen", it.seen);
  field("obstacle", it.obstacle);
  field("work", it.work);
  field("maintenance", it.maintenance);
  field("suspended", it.suspended);
  field("next_repair", it.next_repair);
  field("boot_before", it.boot_before);
  field("repairs", it.repairs);
  field("repeats", it.repeats);
  field("probation_until", it.probation_until);
  field("hold_until", it.hold_until);
  field("waived", it.waived);
  field("tested", it.tested);
  field("complained", it.complained);
  field("probe_fault", it.probe_fault);
  field("speed", it.speed);
  field("speed_at", it.speed_at);
  field("speed_class", it.speed_class);
  field("fault_ended", it.fault_ended);
  field("injected_fault_ended", it.injected_fault_ended);
  field("in_storm", it.in_storm);
  field("failed", it.failed);
  field("gave_up", it.gave_up);
  field("stuck_since", it.stuck_since);
  field("absent_since", it.absent_since);
  field("has_old_report", it.has_old_report);
  field("was_seen", it.was_seen);
  field("is_restored", it.is_restored);
  field("makes_up_for", it.makes_up_for);
  field("loss", it.loss);
  field("replacement", it.replacement);
  field("bundle", it.bundle);
}

void fields(Is<Tick> auto&, auto&) {}

void fields(Is<Started> auto& it, auto& field) { field("restored", it.restored); }

void fields(Is<AgentLost> auto&, auto&) {}

void fields(Is<Reported> auto& it, auto& field) {
  field("report", it.report);
  field("latest", it.latest);
}

void fields(Is<Seen> auto& it, auto& field) { field("node", it.node); }

void fields(Is<Acted> auto& it, auto& field) {
  field("did", it.did);
  field("obstacle", it.obstacle);
  field("work", it.work);
}

void fields(Is<Order> auto& it, auto& field) {
  field("verb", it.verb);
  field("by", it.by);
  field("reason", it.reason);
  field("evict", it.evict);
  field("length", it.length);
}

void fields(Is<TaskEnded> auto& it, auto& field) {
  field("task", it.task);
  field("succeeded", it.succeeded);
  field("detail", it.detail);
  field("result", it.result);
  field("ran", it.ran);
}

void fields(Is<Probed> auto& it, auto& field) { field("verdict", it.verdict); }

void fields(Is<Input> auto& it, auto& field) {
  field("time", it.time);
  field("node", it.node);
  field("what", it.what);
}

void fields(Is<AuditRecord> auto& it, auto& field) {
  field("id", it.id);
  field("time", it.time);
  field("kind", it.kind);
  field("node", it.node);
  field("from", it.from);
  field("to", it.to);
  field("by", it.by);
  field("text", it.text);
  field("evidence", it.evidence);
  field("advice", it.advice);
  field("injected", it.injected);
  field("took", it.took);
  field("incident", it.incident);
}

void fields(Is<CommonCause> auto& it, auto& field) {
  field("where", it.where);
  field("failed", it.failed);
  field("total", it.total);
  field("other_failed", it.other_failed);
  field("other_total", it.other_total);
  field("exposure", it.exposure);
  field("other_exposure", it.other_exposure);
  field("p_value", it.p_value);
  field("equivalent", it.equivalent);
  field("refinements", it.refinements);
}

void fields(Is<Incident> auto& it, auto& field) {
  field("id", it.id);
  field("kind", it.kind);
  field("opened", it.opened);
  field("closed", it.closed);
  field("summary", it.summary);
  field("action", it.action);
  field("nodes", it.nodes);
  field("common_causes", it.common_causes);
}

}  // namespace backstay::fleet::stored
