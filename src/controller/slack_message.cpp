#include "controller/slack_message.h"

#include <algorithm>

#include "base/unicode.h"
#include "correlate/views.h"
#include "formats/json_writer.h"
#include "view/folded.h"

namespace backstay::fleet {
namespace {

using Kind = AuditRecord::Kind;

constexpr std::size_t kMostGroups = 12;
constexpr std::size_t kMostIncidents = 1000;
constexpr std::size_t kIncidentsShown = 4;
constexpr std::size_t kLongestText = 400;
constexpr Duration kLate = std::chrono::minutes(2);

// With these three escaped, no text can mention a channel or hide a link behind other words.
std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text.substr(0, kLongestText))) {
    if (c == '&' || c == '<' || c == '>') {
      out += c == '&' ? "&amp;" : (c == '<' ? "&lt;" : "&gt;");
    } else {
      out += c;
    }
  }
  return text.size() > kLongestText ? out + "..." : out;
}

// Slack has no escape for * _ and ~, but leaves them alone in code.
std::string as_code(std::string_view text) {
  std::string out = escaped(text);
  std::ranges::replace(out, '`', '\'');
  return "`" + out + "`";
}

std::string listed(const std::set<std::string>& nodes) {
  const std::string names = as_code(folded({nodes.begin(), nodes.end()}));
  return nodes.size() == 1 ? names : fmt::format("{} ({})", names, counted(nodes.size(), "node"));
}

// Routine steps, such as a new node's tests, are left to the audit. A node that needs a human has an
// incident.
std::string_view headline_of_move(Phase from, Phase to) {
  if (to == Phase::kQuarantined) return "Quarantined";
  if (to == Phase::kSuspect) return "Suspect";
  if (to == Phase::kRepair) return "Under repair";
  const bool was_out = from == Phase::kSuspect || from == Phase::kQuarantined || from == Phase::kRepair ||
                       from == Phase::kNeedsHuman;
  return to == Phase::kProbation || (to == Phase::kHealthy && was_out) ? "Back in service" : "";
}

std::string headline_of(const AuditRecord& record) {
  // Someone else's drain may keep it out all the same.
  if (record.kind == Kind::kPhase && record.text.starts_with("released")) return "Released";
  if (record.kind == Kind::kPhase) return std::string(headline_of_move(record.from, record.to));
  if (record.kind == Kind::kComplaint) return "Complaint";
  if (record.kind == Kind::kOrder) return "Order by " + escaped(record.by);
  return record.kind == Kind::kCapacity && record.took ? "Makes up for a loss" : "";
}

// Without what its headline has said.
std::string text_of(const AuditRecord& record) {
  constexpr std::string_view kEmptied = "it is empty; ";
  if (record.kind != Kind::kPhase) return record.text;
  if (record.text == "released") return "";
  return record.text.substr(record.text.starts_with(kEmptied) ? kEmptied.size() : 0);
}

std::string incident_lines(const Incident& incident, std::string_view marks) {
  const auto head = fmt::format("Incident {} ({})", incident.id,
                                Incident::kKindNames.at(static_cast<std::size_t>(incident.kind)));
  if (incident.closed)
    return fmt::format("*{} closed*{} after {}: {}", head, marks,
                       format_duration(*incident.closed - incident.opened), escaped(incident.summary));
  std::string text = fmt::format("*{}*{}: {}", head, marks, escaped(incident.summary));
  if (!incident.nodes.empty()) text += "\n    Nodes: " + listed(incident.nodes);
  if (!incident.common_causes.empty()) {
    const CommonCause& cause = incident.common_causes.front();
    text += fmt::format("\n    In common: {} ({} of {} failed)", as_code(to_string(cause.where)),
                        cause.failed, cause.total);
  }
  return incident.action.empty() ? text : text + "\n    To do: " + escaped(incident.action);
}

}  // namespace

std::string SlackMessage::Marks::text() const {
  return std::string(advice ? " [advice only: nothing was changed]" : "") +
         (injected ? " [injected fault]" : "");
}

std::string SlackMessage::Group::line(Time now) const {
  std::string out = fmt::format("*{}*{}", headline, marks.text());
  if (now - time > kLate) out += fmt::format(" ({} ago)", format_duration(now - time));
  if (!nodes.empty()) out += " " + listed(nodes);
  if (texts_differ && nodes.size() > 1) out += ", such as " + as_code(text_node);
  return text.empty() ? out : out + ": " + as_code(text);
}

bool SlackMessage::add(const AuditRecord& record) {
  const Marks marks{record.advice, record.injected};
  if (record.kind == Kind::kIncident) {
    incidents_.emplace(record.incident, marks);
    if (incidents_.size() > kMostIncidents) {
      incidents_.erase(incidents_.begin());
      ++left_out_;
    }
    return true;
  }
  Group group{
      .headline = headline_of(record), .marks = marks, .text = text_of(record), .text_node = record.node};
  if (group.headline.empty()) return false;
  const auto same = std::ranges::find_if(groups_, [&](const Group& one) {
    return one.headline == group.headline && one.marks == marks &&
           (record.kind != Kind::kOrder || one.text == record.text);
  });
  if (same != groups_.end()) {
    group = std::move(*same);
    groups_.erase(same);
  } else if (groups_.size() == kMostGroups) {
    groups_.erase(groups_.begin());
    ++left_out_;
  }
  if (!record.node.empty()) group.nodes.insert(record.node);
  group.texts_differ = group.texts_differ || group.text != text_of(record);
  if (record.node == group.text_node) group.text = text_of(record);
  group.time = record.time;
  groups_.push_back(std::move(group));
  return true;
}

// The record of an incident of several nodes does not say.
bool SlackMessage::are_injected(const std::set<std::string>& nodes) const {
  return !nodes.empty() && std::ranges::all_of(nodes, [this](const std::string& node) {
    return std::ranges::any_of(
        groups_, [&](const Group& one) { return one.marks.injected && one.nodes.contains(node); });
  });
}

Result<std::string> SlackMessage::json(const Store& store, const std::string& public_url, Time now) const {
  std::vector<std::pair<Incident, Marks>> incidents;
  for (const auto& [id, marks] : incidents_) {
    auto found = store.incident(id);
    if (!found) return fail(found.error());
    if (const std::optional<Incident>& incident = *found)
      incidents.emplace_back(*incident, Marks{marks.advice, marks.injected || are_injected(incident->nodes)});
  }
  // Open ones first, and of those the ones about the whole fleet.
  std::ranges::stable_sort(
      incidents, {}, [](const auto& one) { return std::pair(one.first.closed.has_value(), one.first.kind); });
  std::vector<std::string> lines;
  for (const auto& [incident, marks] : incidents) {
    if (lines.size() < kIncidentsShown) lines.push_back(incident_lines(incident, marks.text()));
  }
  const std::size_t more = left_out_ + incidents_.size() - lines.size();
  for (const Group& group : groups_) lines.push_back(group.line(now));
  if (more > 0)
    lines.push_back(fmt::format("And {} more; see `backstay node incidents` and the audit.", more));
  if (!public_url.empty()) lines.push_back(fmt::format("<{}|Dashboard>", escaped(public_url)));
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("text").string(join(lines, "\n"));
  return json.key("unfurl_links").boolean(false).key("unfurl_media").boolean(false).end_object().finish();
}

}  // namespace backstay::fleet
