#include "logs/scheduler_entry.h"

#include <algorithm>

#include "base/hosts.h"
#include "logs/stamps.h"

namespace backstay {
namespace {

struct State {
  std::string_view start;  // sacct cuts long names short
  std::string_view glyph;
};
constexpr State kStates[] = {{"COMPLETED", "job.finished"},
                             {"FAILED", "job.failed"},
                             {"NODE_FAIL", "job.node_failure_unnamed"},
                             {"BOOT_FAIL", "job.node_failure_unnamed"},
                             {"OUT_OF_ME", "job.host_oom"},
                             {"TIMEOUT", "job.time_limit"},
                             {"DEADLINE", "job.time_limit"},
                             {"PREEMPTED", "job.preempted"},
                             {"CANCELLED", "job.cancelled"},
                             {"OOMKilled", "job.host_oom"},
                             {"Evicted", "job.preempted"},
                             {"Error", "job.failed"},
                             {"CrashLoopBackOff", "job.failed"},
                             {"NodeLost", "job.node_failure"}};

std::string_view glyph_of_state(std::string_view state) {
  const auto* const found =
      std::ranges::find_if(kStates, [&](const State& known) { return state.starts_with(known.start); });
  return found == std::end(kStates) ? "job.nodes" : found->glyph;
}

std::string_view first_of(const Values& fields, std::initializer_list<std::string_view> names) {
  for (const auto name : names) {
    const auto text = fields.text(name);
    if (!text.empty() && text != "(null)" && text != "<none>" && !text.starts_with("None") && text != "none")
      return text;
  }
  return {};
}

// A list that was cut short would name the wrong hosts.
std::string_view host_list(std::string_view text) {
  const auto is_allowed = [](char c) {
    return is_alnum(c) || std::string_view("-_.,[]").find(c) != std::string_view::npos;
  };
  const bool is_whole =
      std::ranges::all_of(text, is_allowed) && std::ranges::count(text, '[') == std::ranges::count(text, ']');
  return is_whole ? text : std::string_view();
}

Stamp stamp_of(std::string_view text) {
  Scanner s{text};
  return scan_iso_stamp(s).value_or(Stamp());
}

Stamp read_job(const Values& fields, Reading& reading) {
  const auto id = first_of(fields, {"jobid", "jobidraw"});
  const bool is_step = contains(id, ".");
  const auto failed_node = first_of(fields, {"failednode"});
  reading.glyph = glyph_of_state(first_of(fields, {"jobstate", "state"}));
  // A step ends as its job does, and adds only that it ran out of memory.
  if (is_step && reading.glyph != "job.host_oom") reading.glyph = "job.aftermath";
  if (!failed_node.empty() && !is_step) reading.glyph = "job.node_failure";
  reading.values.add("job", id.substr(0, id.find('.')))
      .add("hosts", failed_node)
      .add("status", fields.text("exitcode"));
  if (!is_step) reading.values.add("nodes", host_list(first_of(fields, {"nodelist", "nodelist(reason)"})));
  return stamp_of(first_of(fields, {"end", "endtime"}));
}

// scontrol ends a reason with "[root@2026-03-03T10:00:00]".
Stamp read_node(const Values& fields, Reading& reading) {
  auto reason = first_of(fields, {"reason"});
  Stamp stamp = stamp_of(first_of(fields, {"timestamp", "timestart"}));
  if (const auto at = reason.rfind('@'); reason.ends_with(']') && at != std::string_view::npos) {
    if (stamp.clock == Clock::kNone) stamp = stamp_of(reason.substr(at + 1));
    reason = trim(reason.substr(0, reason.rfind('[', at)));
  }
  if (!reason.empty()) reading.glyph = "job.node_drained";
  reading.values.add("hosts", first_of(fields, {"nodelist", "nodename"})).add("reason", reason);
  return stamp;
}

void read_pod(const Values& fields, Reading& reading) {
  const auto node = first_of(fields, {"node"});
  reading.glyph = glyph_of_state(fields.text("status"));
  reading.values.add("name", fields.text("name")).add("node", node).add("address", first_of(fields, {"ip"}));
  if (reading.glyph != "job.nodes") reading.values.add("hosts", node.empty() ? fields.text("name") : node);
}

bool is_job(const Values& fields) {
  const auto id = first_of(fields, {"jobid", "jobidraw"});
  return !id.empty() && is_digit(id.front()) && id.find_first_of(" :") == std::string_view::npos &&
         !first_of(fields, {"jobstate", "state", "st"}).empty();
}

bool is_node(const Values& fields) {
  const bool has_date = stamp_of(first_of(fields, {"timestamp", "timestart"})).clock != Clock::kNone;
  return (has_date || !fields.text("state").empty()) &&
         !host_list(first_of(fields, {"nodelist", "nodename"})).empty();
}

bool is_pod(const Values& fields) {
  const auto ready = fields.text("ready");
  const bool is_row = ready.size() >= 3 && is_digit(ready.front()) && contains(ready, "/");
  return is_host_name(fields.text("name")) &&
         (is_row || (ready.empty() && is_host_name(fields.text("node"))));
}

}  // namespace

bool is_scheduler_entry(const Values& fields) { return is_job(fields) || is_node(fields) || is_pod(fields); }

void emit_scheduler_entry(const Line& line, const Values& fields, const StreamContext& context) {
  Reading reading{.glyph = "job.aftermath"};
  reading.values.add("table", 1);
  Stamp stamp;
  if (is_job(fields)) {
    stamp = read_job(fields, reading);
  } else if (is_node(fields)) {
    stamp = read_node(fields, reading);
  } else if (is_pod(fields)) {
    read_pod(fields, reading);
  }
  Record record{.line = line,
                .message = trim(line.text),
                .reading = &reading,
                .time = stamp.time,
                .clock = stamp.clock,
                .channel = Channel::kJob};
  context.emit(record);
}

}  // namespace backstay
