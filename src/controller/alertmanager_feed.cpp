#include <algorithm>
#include <map>
#include <set>

#include "controller/feed.h"
#include "controller/overview.h"
#include "correlate/views.h"
#include "formats/json.h"
#include "formats/json_writer.h"
#include "records/readings_json.h"
#include "view/folded.h"

namespace backstay::fleet {
namespace {

// Alertmanager forgets alerts when it restarts, so they are sent again for as long as they fire. They outlast
// a restart of ours.
constexpr Duration kSendAgain = std::chrono::minutes(1);
constexpr Duration kLifetime = std::chrono::minutes(15);
constexpr std::size_t kMostAlerts = 1000;
constexpr std::string_view kSchema = "backstay.alerts/1";

struct Alert {
  Time start;
  Labels annotations;
};
// By their labels, which are all that tells Alertmanager one from another.
using Alerts = std::map<Labels, Alert>;

bool is_out_for_a_fault(const Node& node) { return node.cause == Cause::kFault && node.hold != Hold::kNone; }

Labels marked(Labels labels, const Fleet& fleet, bool injected, const std::string& public_url) {
  if (!fleet.policy().enforce) labels["advice"] = "true";
  if (injected) labels["injected"] = "true";
  if (!public_url.empty()) labels["controller"] = public_url;
  return labels;
}

Alert alert_of(const Incident& incident) {
  Alert alert{incident.opened,
              {{"summary", incident.summary},
               {"description", incident.action},
               {"nodes", folded({incident.nodes.begin(), incident.nodes.end()})}}};
  if (!incident.common_causes.empty())
    alert.annotations["common_cause"] = to_string(incident.common_causes.front().where);
  return alert;
}

Alert alert_of(const Node& node) {
  return {node.since,
          {{"summary", fmt::format("{}: {}", node.name, node.reason)},
           {"phase", std::string(name_of(node.phase))},
           {"waiting_for", node.waiting_for()}}};
}

bool is_injected(const Incident& incident, const Fleet& fleet) {
  return !incident.nodes.empty() && std::ranges::all_of(incident.nodes, [&](const std::string& name) {
    const Node* node = fleet.find(name);
    return node != nullptr && node->injected;
  });
}

// An incident speaks for its nodes. But one that had an alert first keeps it, as it would seem resolved.
Alerts firing_in(const Fleet& fleet, const Alerts& before, const std::string& public_url) {
  Alerts alerts;
  const auto add = [&](Labels labels, Alert alert) {
    const auto old = before.find(labels);
    if (old != before.end()) alert.start = old->second.start;
    if (old != before.end() || alerts.size() < kMostAlerts)
      alerts.emplace(std::move(labels), std::move(alert));
  };
  std::set<std::string_view> spoken_for;
  for (const Incident& incident : fleet.state().incidents) {
    spoken_for.insert(incident.nodes.begin(), incident.nodes.end());
    const std::string kind(Incident::kKindNames.at(static_cast<std::size_t>(incident.kind)));
    const Labels labels{{"alertname", "BackstayIncident"},
                        {"severity", "critical"},
                        {"incident", std::to_string(incident.id)},
                        {"kind", kind}};
    add(marked(labels, fleet, is_injected(incident, fleet), public_url), alert_of(incident));
  }
  for (const auto& [name, node] : fleet.state().nodes) {
    if (!is_out_for_a_fault(node)) continue;
    Labels labels = marked({{"alertname", "BackstayNodeOut"}, {"severity", "warning"}, {"node", name}}, fleet,
                           node.injected, public_url);
    if (!spoken_for.contains(name) || before.contains(labels)) add(std::move(labels), alert_of(node));
  }
  return alerts;
}

void write_labels(JsonWriter& json, std::string_view key, const Labels& labels) {
  json.key(key).begin_object();
  for (const auto& [name, value] : labels) json.key(name).string(value);
  json.end_object();
}

// Leaves the object open.
void begin_alert(JsonWriter& json, const Labels& labels, const Alert& alert) {
  write_labels(json.begin_object(), "labels", labels);
  write_labels(json, "annotations", alert.annotations);
  json.key("startsAt").string(format_time(alert.start));
}

Labels labels_from(const Json& object) {
  Labels labels;
  for (const Json& item : object.items) labels[item.key] = item.text;
  return labels;
}

std::string saved_form(const Alerts& alerts) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("schema").string(kSchema).key("firing").begin_array();
  for (const auto& [labels, alert] : alerts) {
    begin_alert(json, labels, alert);
    json.end_object();
  }
  return json.end_array().end_object().finish();
}

// What cannot be read is let go: such an alert ends with its lifetime.
Alerts from_saved_form(std::string_view text) {
  Alerts alerts;
  const auto saved = parse_json(text);
  if (!saved || (*saved)["schema"].text != kSchema) return alerts;
  for (const Json& item : (*saved)["firing"].items) {
    if (const auto start = health::time_from(item["startsAt"]))
      alerts[labels_from(item["labels"])] = {*start, labels_from(item["annotations"])};
  }
  return alerts;
}

class AlertmanagerFeed final : public Feed {
 public:
  AlertmanagerFeed(FeedSetup setup, const Engine& engine, Store& store, Alerts sent)
      : setup_(std::move(setup)), engine_(engine), store_(store), sent_(std::move(sent)) {}

  Result<void> step(Time now) override {
    const auto newest = newest_audit_id(store_);
    const bool is_due = std::chrono::abs(now - sent_at_) >= kSendAgain;
    if (!is_due && newest && *newest == cursor_) return {};
    Alerts firing;
    engine_.read([&](const Fleet& fleet, const Vitals& vitals) {
      // A store that cannot even be read leaves the fleet empty, and that mends nothing.
      const bool is_blind = fleet.state().nodes.empty() && !vitals.store_error.empty();
      firing = is_blind ? sent_ : firing_in(fleet, sent_, setup_.public_url);
    });
    const bool changed =
        !std::ranges::equal(firing, sent_, {}, &Alerts::value_type::first, &Alerts::value_type::first);
    if (changed || (is_due && !firing.empty())) {
      if (auto posted = setup_.post(body(firing, now)); !posted) return posted;
    }
    if (changed || is_due) sent_at_ = now;
    cursor_ = newest.value_or(cursor_);
    sent_ = std::move(firing);
    if (changed || !is_saved_) is_saved_ = store_.set_value(setup_.key, saved_form(sent_)).has_value();
    return {};
  }

 private:
  std::string body(const Alerts& firing, Time now) const {
    JsonWriter json(JsonWriter::Layout::kOneLine);
    const auto write = [&](const Labels& labels, const Alert& alert, Time end) {
      begin_alert(json, labels, alert);
      if (!setup_.public_url.empty()) json.key("generatorURL").string(setup_.public_url);
      json.key("endsAt").string(format_time(std::max(end, alert.start))).end_object();
    };
    json.begin_array();
    for (const auto& [labels, alert] : firing) write(labels, alert, now + kLifetime);
    for (const auto& [labels, alert] : sent_) {
      if (!firing.contains(labels)) write(labels, alert, now);
    }
    return json.end_array().finish();
  }

  FeedSetup setup_;
  const Engine& engine_;
  Store& store_;
  Alerts sent_;
  bool is_saved_ = true;
  Time sent_at_;
  std::uint64_t cursor_ = 0;  // nothing starts or stops firing without an audit record
};

}  // namespace

Result<std::unique_ptr<Feed>> alertmanager_feed(FeedSetup setup, const Engine& engine, Store& store) {
  const auto saved = store.value(setup.key);
  if (!saved) return fail(saved.error());
  return std::make_unique<AlertmanagerFeed>(std::move(setup), engine, store, from_saved_form(*saved));
}

}  // namespace backstay::fleet
