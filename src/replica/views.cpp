#include "replica/views.h"

#include <algorithm>

#include "base/seconds.h"
#include "base/sizes.h"
#include "base/text.h"
#include "checkpoint/inventory_views.h"
#include "formats/json_writer.h"
#include "net/prometheus_page.h"
#include "replica/view_parts.h"
#include "view/page.h"

namespace backstay::replica {
namespace {

std::vector<std::string> fields_of(const std::vector<Event>& events, Event::Kind kind,
                                   std::string Event::* field) {
  std::vector<std::string> found;
  for (const Event& event : events) {
    if (event.kind == kind) found.push_back(event.*field);
  }
  return found;
}

}  // namespace

std::string event_line(const Event& event) {
  if (event.kind == Event::Kind::kRemoved) return "removed " + event.name;
  if (event.kind == Event::Kind::kDamaged)
    return fmt::format("{} is not copied: {}", event.name, event.message);
  if (event.kind == Event::Kind::kWarning) return event.message;
  return fmt::format("copied  {}  {} in {}{}", event.name, format_size(event.size_bytes), brief(event.took),
                     event.sent_bytes < event.size_bytes
                         ? fmt::format(", of which {} was sent", format_size(event.sent_bytes))
                         : "");
}

std::string activity_line(const ReplicationState& state) {
  if (state.activity.empty()) return "";
  return fmt::format("{}: {} of {}", state.activity,
                     format_size(std::min(state.activity_bytes, state.activity_total_bytes)),
                     format_size(state.activity_total_bytes));
}

std::string replication_text(const Ends& ends, const ReplicationState& state, Time now, Terminal terminal) {
  const Position& position = state.position;
  Page page(terminal);
  if (position.verdict.kind == Verdict::Kind::kFenced) {
    page.paragraph(
        fmt::format("Fenced: another site has taken over the run in {}, so nothing more is published: {}",
                    ends.source, position.verdict.why),
        Style::kAlarm);
  } else if (!position.newest_copy && position.reachable) {
    page.paragraph(
        fmt::format("{} holds no copy{}.", ends.replica,
                    position.newest_source ? "" : ", since the source has no checkpoint that counts"),
        Style::kCaution);
  } else if (!position.newest_copy) {
    page.paragraph(fmt::format("{} is not known to hold a copy.", ends.replica), Style::kCaution);
  } else if (position.behind_since) {
    page.paragraph(
        fmt::format("{} holds {}, and is behind {} by {}.", ends.replica, position.newest_copy->name,
                    position.newest_source->name, brief(position.lag(now).value_or(Duration(0)))),
        Style::kCaution);
  } else {
    page.paragraph(fmt::format("{} is up to date, with {}.", ends.replica, position.newest_copy->name),
                   Style::kGood);
  }
  return page.text();
}

std::string replication_json(const Ends& ends, const ReplicationState& state,
                             const std::vector<Event>& events, Time now, bool on_one_line) {
  const Position& position = state.position;
  JsonWriter json(on_one_line ? JsonWriter::Layout::kOneLine : JsonWriter::Layout::kIndented);
  json.begin_object().key("schema").string("backstay.replication/1").key("time").string(format_time(now));
  json.key("source").string(ends.source).key("replica").string(ends.replica);
  json.key("fenced").string_or_null(position.verdict.kind == Verdict::Kind::kFenced ? position.verdict.why
                                                                                    : "");
  add_copy(json, "newest_source", position.newest_source);
  add_copy(json, "newest_copy", position.newest_copy);
  const auto lag = position.lag(now);
  lag ? json.key("lag_s").number(in_seconds(*lag)) : json.key("lag_s").null();
  ckpt::add_count(json, "lag_steps", position.lag_steps());
  json.key("sent_bytes").integer(state.sent_bytes).key("copied").begin_array();
  for (const Event& event : events) {
    if (event.kind != Event::Kind::kCopied) continue;
    json.begin_object().key("name").string(event.name).key("bytes").integer(event.size_bytes);
    json.key("sent_bytes")
        .integer(event.sent_bytes)
        .key("took_s")
        .number(in_seconds(event.took))
        .end_object();
  }
  json.end_array().key("removed").strings(fields_of(events, Event::Kind::kRemoved, &Event::name));
  json.key("damaged").begin_array();
  for (const auto& [id, event] : state.damaged) {
    json.begin_object().key("name").string(event.name).key("detail").string(event.message).end_object();
  }
  json.end_array().key("warnings").strings(fields_of(events, Event::Kind::kWarning, &Event::message));
  return json.end_object().finish();
}

std::string replication_metrics(const Ends& ends, const ReplicationState& state, Time now) {
  const Position& position = state.position;
  const MetricLabels labels = MetricLabels().with("source", ends.source).with("replica", ends.replica);
  PrometheusPage page;
  const auto add = [&](std::string_view name, std::string_view help, std::optional<double> value) {
    page.start(fmt::format("backstay_replica_{}", name), help);
    page.add(labels, value);
  };
  const auto lag = position.lag(now);
  add("up", "1 if the last look at both ends succeeded", position.reachable ? 1 : 0);
  add("fenced", "1 if another site has taken over the run",
      position.verdict.kind == Verdict::Kind::kFenced ? 1 : 0);
  add("lag_seconds", "Age of the oldest checkpoint that is newer than every copy; 0 if there is none",
      lag ? std::optional(in_seconds(*lag)) : std::nullopt);
  add("lag_steps", "Steps between the newest checkpoint and the newest copy", position.lag_steps());
  add("newest_copy_timestamp_seconds", "When the trainer wrote the newest checkpoint that has a copy",
      position.newest_copy ? std::optional(in_seconds(position.newest_copy->written.time_since_epoch()))
                           : std::nullopt);
  add("damaged_checkpoints", "Checkpoints at the source that are not copied because they are damaged",
      state.damaged.size());
  add("copies_total", "Checkpoints published", state.copies);
  add("sent_bytes_total", "Bytes of checkpoints sent", state.sent_bytes);
  add("failures_total", "Attempts that failed and were tried again", state.failures);
  add("report_timestamp_seconds", "When these metrics were written", in_seconds(now.time_since_epoch()));
  return std::move(page).finish();
}

}  // namespace backstay::replica
