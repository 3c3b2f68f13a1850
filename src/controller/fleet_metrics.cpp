#include "controller/fleet_metrics.h"

#include <algorithm>

#include "base/seconds.h"
#include "controller/overview.h"
#include "records/node_health.h"

namespace backstay::fleet {
namespace {

std::optional<double> stamp(std::optional<Time> time) {
  return time ? std::optional(in_seconds(time->time_since_epoch())) : std::nullopt;
}

void add_one(PrometheusPage& page, std::string_view name, std::string_view help,
             std::optional<double> value) {
  page.start(name, help);
  page.add({}, value);
}

template <typename Count, std::size_t Size>
void add_each(PrometheusPage& page, std::string_view label, const std::array<std::string_view, Size>& names,
              const std::array<Count, Size>& counts) {
  for (std::size_t i = 0; i < Size; ++i) page.add(MetricLabels().with(label, names.at(i)), counts.at(i));
}

void add_fleet(PrometheusPage& page, const Overview& overview) {
  const Capacity& capacity = overview.capacity;
  page.start("backstay_fleet_nodes", "Nodes in each phase of the lifecycle.");
  add_each(page, "phase", kPhaseNames, overview.phases);
  add_one(page, "backstay_fleet_serving_nodes", "Nodes that nobody holds.", capacity.serving);
  add_one(page, "backstay_fleet_lost_nodes", "Nodes that are held for a fault.", capacity.lost);
  add_one(page, "backstay_fleet_short_nodes", "Losses that nothing makes up for.", capacity.short_by);
  add_one(page, "backstay_fleet_short_since_timestamp_seconds", "Since when the fleet has been short.",
          stamp(capacity.short_since));
  add_one(page, "backstay_fleet_spare_nodes", "Tested spares in the pool.", capacity.spares);
  add_one(page, "backstay_fleet_breaker_limit_nodes", "How many nodes may be held for faults.",
          capacity.limit);
  add_one(page, "backstay_fleet_breaker_stopped", "1 while a storm has stopped all action.",
          capacity.stopped ? 1 : 0);
  add_one(page, "backstay_fleet_agents", "Nodes whose agent has ever reported.", overview.agents);
  add_one(page, "backstay_fleet_lost_agents", "Those whose agent has fallen silent.", overview.lost_agents);
  std::array<std::size_t, Incident::kKindNames.size()> open{};
  for (const Incident& incident : overview.incidents) ++open.at(static_cast<std::size_t>(incident.kind));
  page.start("backstay_fleet_open_incidents", "Open incidents of each kind.");
  add_each(page, "kind", Incident::kKindNames, open);
}

void add_controller(PrometheusPage& page, const Overview& overview) {
  const Vitals& vitals = overview.vitals;
  add_one(page, "backstay_controller_enforcing", "1 if it acts, 0 if it only advises.",
          overview.enforcing ? 1 : 0);
  add_one(page, "backstay_controller_start_timestamp_seconds", "When it started.", stamp(vitals.started));
  add_one(page, "backstay_controller_reports_total", "Reports from agents.", vitals.reports);
  add_one(page, "backstay_controller_store_up", "0 if the last write to the database failed.",
          vitals.store_error.empty() ? 1 : 0);
  add_one(page, "backstay_controller_store_failures_total", "Writes that failed.", vitals.store_failures);
  if (vitals.scheduler == "none") return;
  add_one(page, "backstay_controller_scheduler_up", "1 if the last look at the scheduler succeeded.",
          vitals.last_look && vitals.scheduler_error.empty() ? 1 : 0);
  add_one(page, "backstay_controller_scheduler_failures_total", "Looks at the scheduler that failed.",
          vitals.scheduler_failures);
  add_one(page, "backstay_controller_last_look_timestamp_seconds", "When a look last succeeded.",
          stamp(vitals.last_look));
}

void add_webhooks(PrometheusPage& page, const std::vector<Webhooks::Health>& hooks) {
  const auto labels = [&](std::size_t i) {
    return MetricLabels().with("webhook", std::to_string(i + 1)).with("shape", hooks[i].shape);
  };
  page.start("backstay_controller_webhook_up", "0 while a webhook cannot be told what is due.");
  for (std::size_t i = 0; i < hooks.size(); ++i) page.add(labels(i), hooks[i].is_up ? 1 : 0);
  page.start("backstay_controller_webhook_failures_total", "Tries that failed.");
  for (std::size_t i = 0; i < hooks.size(); ++i) page.add(labels(i), hooks[i].failures);
}

struct Unsettled {
  std::string name;
  std::string_view state;
  std::string glyph;
  bool injected = false;
};

struct OfNodes {
  std::vector<Unsettled> unsettled;
  std::vector<std::pair<double, std::string>> slow;
  std::vector<double> speeds;
};

OfNodes read_nodes(const Engine& engine) {
  OfNodes read;
  engine.read([&](const Fleet& fleet, const Vitals& /*vitals*/) {
    for (const auto& [name, node] : fleet.state().nodes) {
      if (const auto state = state_of(node); !is_settled(state))
        read.unsettled.push_back(
            {name, state, node.evidence.empty() ? "" : node.evidence.front().glyph, node.injected});
      if (node.speed) read.speeds.push_back(*node.speed);
      if (node.speed && *node.speed < kLaggardBelow) read.slow.emplace_back(*node.speed, name);
    }
  });
  // The page drops the last of too many series, so the worst come first.
  std::ranges::stable_sort(read.unsettled, {},
                           [](const Unsettled& one) { return std::ranges::find(kNodeStates, one.state); });
  std::ranges::sort(read.slow);
  std::ranges::sort(read.speeds);
  return read;
}

void add_nodes(PrometheusPage& page, const OfNodes& nodes) {
  page.start("backstay_fleet_node_state", "1 for each node that is not as it should be.");
  for (const Unsettled& one : nodes.unsettled) {
    const auto labels = MetricLabels().with("node", one.name).with("state", one.state);
    page.add(labels.with("glyph", one.glyph).with("injected", one.injected ? "true" : ""), 1);
  }
  page.start("backstay_fleet_node_speed_ratio", "The speed of each node below 0.9 of nominal.");
  for (const auto& [speed, name] : nodes.slow) page.add(MetricLabels().with("node", name), speed);
  add_one(page, "backstay_fleet_measured_nodes", "Nodes whose speed a probe has measured.",
          nodes.speeds.size());
  if (nodes.speeds.empty()) return;
  page.start("backstay_fleet_speed_ratio", "The least, median and greatest of those speeds.");
  page.add(MetricLabels().with("of", "least"), nodes.speeds.front());
  page.add(MetricLabels().with("of", "median"), nodes.speeds[(nodes.speeds.size() - 1) / 2]);
  page.add(MetricLabels().with("of", "greatest"), nodes.speeds.back());
}

}  // namespace

FleetMetrics::FleetMetrics(const Engine& engine, const Store& store, const Webhooks* webhooks)
    : engine_(engine), store_(store), webhooks_(webhooks) {
  if (const auto newest = newest_audit_id(store)) cursor_ = *newest;
}

std::string FleetMetrics::page(std::optional<Time> certificate_expires) {
  PrometheusPage page;
  const Overview overview = overview_of(engine_);
  add_controller(page, overview);
  add_one(page, "backstay_controller_certificate_expiry_timestamp_seconds", "When its certificate expires.",
          stamp(certificate_expires));
  if (webhooks_ != nullptr) add_webhooks(page, webhooks_->health());
  add_fleet(page, overview);
  add_counts(page);
  add_nodes(page, read_nodes(engine_));
  add_one(page, "backstay_controller_dropped_series", "Series left out for being too many.", page.dropped());
  return std::move(page).finish();
}

void FleetMetrics::count(const AuditRecord& record) {
  if (record.kind == AuditRecord::Kind::kPhase)
    ++(record.injected ? entered_by_injection_ : entered_).at(static_cast<std::size_t>(record.to));
  if (record.kind != AuditRecord::Kind::kCapacity || !record.took) return;
  ++recoveries_;
  recovery_s_ += in_seconds(*record.took);
  last_recovery_s_ = in_seconds(*record.took);
}

// They are absent while the audit cannot be read.
void FleetMetrics::add_counts(PrometheusPage& page) {
  const std::lock_guard lock(mutex_);
  if (!cursor_) {
    if (const auto newest = newest_audit_id(store_)) cursor_ = *newest;
  }
  if (!cursor_ || !follow_audit(store_, *cursor_, [this](const AuditRecord& one) { count(one); })) return;
  page.start("backstay_fleet_phase_changes_total", "Nodes that entered each phase.");
  add_each(page, "phase", kPhaseNames, entered_);
  page.start("backstay_fleet_injected_phase_changes_total", "The same, for faults that were injected.");
  add_each(page, "phase", kPhaseNames, entered_by_injection_);
  add_one(page, "backstay_fleet_recoveries_total", "Lost nodes that have been made up for.", recoveries_);
  add_one(page, "backstay_fleet_recovery_seconds_total", "How long that took, in sum.", recovery_s_);
  add_one(page, "backstay_fleet_last_recovery_seconds", "How long the last one took.", last_recovery_s_);
}

}  // namespace backstay::fleet
