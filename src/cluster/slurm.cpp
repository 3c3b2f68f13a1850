#include "cluster/slurm.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/hosts.h"
#include "base/text.h"
#include "cluster/slurm_tools.h"
#include "logs/stamps.h"
#include "os/machine.h"

namespace backstay {
namespace {

// No path or job name holds this, as they may hold a '|'.
constexpr char kSeparator = '\x1f';
// Without the widths, sacct cuts the Z off.
constexpr std::string_view kSavedFields = "JobID,JobName,State,ExitCode,Submit%21,Start%21,End%21,NodeList";
// Free text comes last, since a line break in it ends the row.
constexpr std::string_view kOwnFields =
    "JobID,JobIDRaw,User,UID,State,Start%21,End%21,NodeList,WorkDir,JobName";

// A job's id counts within the cluster that the user has chosen.
Result<std::string> ask(std::vector<std::string> words) {
  return slurm_answer({.arguments = std::move(words),
                       .environment = {{"TZ", "UTC"},
                                       {"SLURM_TIME_FORMAT", "%Y-%m-%dT%H:%M:%SZ"},
                                       {"LC_ALL", "C"},
                                       {"SLURM_CLUSTERS", environment_value("SLURM_CLUSTERS")}},
                       .time_limit = std::chrono::seconds(20)},
                      run_slurm_tool);
}

// Older releases refuse fields that newer ones have, so each of `extras` is tried in turn.
Result<std::string> ask_sacct(const std::string& id, std::string_view fields,
                              std::initializer_list<std::string_view> extras) {
  Result<std::string> table;
  for (const auto extra : extras) {
    table = ask({"sacct", "-P", "-D", "-j", id, fmt::format("--format={}{}", fields, extra),
                 fmt::format("--delimiter={}", kSeparator)});
    if (table || !contains(table.error().message, "Invalid field")) break;
  }
  return table;
}

std::string with_pipes(std::string table) {
  if (std::ranges::count(table, kSeparator) == 0) return table;
  std::ranges::replace(table, '|', '/');
  std::ranges::replace(table, kSeparator, '|');
  return table;
}

std::optional<Time> time_of(std::string_view text) {
  Scanner s{text};
  const auto stamp = scan_iso_stamp(s);
  return stamp ? std::optional(stamp->time) : std::nullopt;
}

std::optional<std::uint32_t> user_id_of(std::string_view text) {
  const auto number = parse_u64(text);
  return number ? std::optional(static_cast<std::uint32_t>(*number)) : std::nullopt;
}

// "None assigned" and "(null)" give none.
void add_nodes(std::string_view list, std::vector<std::string>& nodes) {
  for (auto& node : expand_host_list(list).value_or(std::vector<std::string>())) {
    if (is_host_name(node) && node != "None") nodes.push_back(std::move(node));
  }
}

std::vector<SlurmRun> runs_in_accounting(std::string_view table) {
  const auto lines = split(table, '\n');
  const char separator = lines.front().find(kSeparator) != std::string_view::npos ? kSeparator : '|';
  const auto header = split(lines.front(), separator);
  std::vector<SlurmRun> runs;
  for (const auto line : std::span(lines).subspan(1)) {
    const auto fields = split(line, separator);
    const auto field = [&](std::string_view name) {
      const std::size_t index = std::ranges::find(header, name) - header.begin();
      return std::string(index < std::min(header.size(), fields.size()) ? fields[index] : "");
    };
    const std::string id = field("JobID");
    // Just after a short job, only its steps may name all its nodes.
    if (!runs.empty() && id.starts_with(runs.back().id + ".") && runs.back().work_folder.empty())
      add_nodes(field("NodeList"), runs.back().nodes);
    if (!is_slurm_job_id(id) || fields.size() < 2) continue;
    runs.push_back({.id = id,
                    .raw_id = parse_u64(field("JobIDRaw")) ? field("JobIDRaw") : id,
                    .name = field("JobName"),
                    .user = field("User"),
                    .user_id = user_id_of(field("UID")),
                    .state = field("State"),
                    .start = time_of(field("Start")),
                    .end = time_of(field("End")),
                    .work_folder = field("WorkDir"),
                    .outputs = {field("StdOut"), field("StdErr")},
                    .submit_line = field("SubmitLine")});
    add_nodes(field("NodeList"), runs.back().nodes);
  }
  return runs;
}

SlurmRun run_in_description(const std::string& text) {
  const auto to_line_end = [&](std::string_view key) {
    const auto at = text.find(fmt::format(" {}=", key));
    if (at == std::string::npos) return std::string();
    const auto rest = std::string_view(text).substr(at + key.size() + 2);
    return std::string(rest.substr(0, rest.find('\n')));
  };
  const auto word = [&](std::string_view key) { return std::string(split(to_line_end(key), ' ').front()); };
  const std::string owner = word("UserId");  // "name(1000)"
  const auto bracket = std::min(owner.find('('), owner.size());
  SlurmRun run{.id = word("JobId"),
               .raw_id = word("JobId"),
               .name = to_line_end("JobName"),
               .user = owner.substr(0, bracket),
               .state = word("JobState"),
               .work_folder = to_line_end("WorkDir"),
               .outputs = {to_line_end("StdOut"), to_line_end("StdErr")},
               .command = to_line_end("Command")};
  if (owner.ends_with(')') && bracket < owner.size())
    run.user_id = user_id_of(owner.substr(bracket + 1, owner.size() - bracket - 2));
  if (parse_u64(word("ArrayTaskId"))) run.id = word("ArrayJobId") + "_" + word("ArrayTaskId");
  if (parse_u64(word("HetJobOffset"))) run.id = word("HetJobId") + "+" + word("HetJobOffset");
  // Until they have passed, these are forecasts.
  if (run.state != "PENDING") run.start = time_of(word("StartTime"));
  if (run.start && run.state != "RUNNING" && run.state != "SUSPENDED") run.end = time_of(word("EndTime"));
  add_nodes(word("NodeList"), run.nodes);
  return run;
}

// The controller knows the latest attempt, and knows it better.
void add_described_runs(std::string_view description, std::vector<SlurmRun>& runs) {
  std::vector<std::string> texts;
  for (const auto line : split(description, '\n')) {
    if (line.starts_with("JobId=")) texts.emplace_back(" ");
    if (!texts.empty()) texts.back().append(line).push_back('\n');
  }
  for (const std::string& text : texts) {
    SlurmRun run = run_in_description(text);
    if (!is_slurm_job_id(run.id) || !parse_u64(run.raw_id)) continue;
    const auto same = std::ranges::find_if(
        runs, [&](const SlurmRun& other) { return other.raw_id == run.raw_id && other.start == run.start; });
    if (same != runs.end()) run.submit_line = same->submit_line;
    (same != runs.end() ? *same : runs.emplace_back()) = std::move(run);
  }
}

void keep_failed_tasks(std::vector<SlurmRun>& runs) {
  const auto is_sound_task = [](const SlurmRun& run) {
    return contains(run.id, "_") && (run.state == "COMPLETED" || run.state == "RUNNING" || !run.start);
  };
  if (!std::ranges::all_of(runs, is_sound_task)) std::erase_if(runs, is_sound_task);
}

bool names_two_owners(std::string_view description) {
  std::set<std::string_view> owners;
  for (const auto line : split(description, '\n')) {
    for (const auto word : split(line, ' ')) {
      if (word.starts_with("UserId=")) owners.insert(word);
    }
  }
  return owners.size() > 1;
}

// The owner decides which files an operator reads, and a job's name or command line can pose as other fields
// and rows. So it is taken from a description that names one only, or else from a table with no free text.
std::optional<std::uint32_t> owner_of(const SlurmJob& job) {
  if (const auto described = run_in_description(job.description.value_or("")).user_id) return described;
  const std::string rows = ask({"sacct", "-P", "-X", "-n", "-j", job.id, "--format=UID"}).value_or("");
  return user_id_of(split(rows, '\n').front());
}

// Job ids also come round again, and sacct lists every job that had one.
void keep_runs_of(std::optional<std::uint32_t> owner, std::vector<SlurmRun>& runs) {
  if (owner) std::erase_if(runs, [&](const SlurmRun& run) { return run.user_id.value_or(*owner) != *owner; });
  for (SlurmRun& run : runs) run.user_id = owner;
}

std::string as_argument(Time time) {
  return format_time(std::chrono::floor<std::chrono::seconds>(time)).substr(0, 19);
}

}  // namespace

std::vector<std::string> SlurmJob::nodes() const {
  std::set<std::string, decltype(&natural_less)> all(natural_less);
  for (const SlurmRun& run : runs) all.insert(run.nodes.begin(), run.nodes.end());
  return {all.begin(), all.end()};
}

std::optional<Time> SlurmJob::start() const {
  std::optional<Time> first;
  for (const SlurmRun& run : runs) {
    if (run.start) first = std::min(first.value_or(*run.start), *run.start);
  }
  return first;
}

std::optional<Time> SlurmJob::end() const {
  std::optional<Time> last;
  for (const SlurmRun& run : runs) {
    if (run.start && !run.end) return std::nullopt;
    last = std::max(last, run.end);
  }
  return last;
}

bool is_slurm_job_id(std::string_view text) {
  const auto joint = text.find_first_of("_+");
  return parse_u64(text.substr(0, joint)) &&
         (joint == std::string_view::npos || parse_u64(text.substr(joint + 1)));
}

std::vector<SlurmRun> slurm_runs_in(std::string_view accounting, std::string_view description) {
  auto runs = runs_in_accounting(accounting);
  add_described_runs(description, runs);
  keep_failed_tasks(runs);
  return runs;
}

Result<SlurmJob> find_slurm_job(const std::string& id) {
  if (!is_slurm_job_id(id)) return fail("\"{}\" is not a Slurm job id, such as 1234, 1234_7 or 1234+1", id);
  SlurmJob job{.id = id,
               .accounting = ask_sacct(id, kSavedFields, {",FailedNode", ""}).map(with_pipes),
               .description = ask({"scontrol", "show", "job", id})};
  std::string table;
  if (job.accounting)
    table =
        ask_sacct(id, kOwnFields, {",StdOut,StdErr,SubmitLine", ",SubmitLine", ""}).value_or(*job.accounting);
  if (job.accounting && runs_in_accounting(table).empty())
    job.accounting = fail("sacct has no record of it, or shows it only to its owner");
  if (job.description && names_two_owners(*job.description))
    job.description = fail("scontrol shows two owners for it, so it cannot be trusted");
  job.runs = slurm_runs_in(table, job.description.value_or(""));
  if (!job.runs.empty()) keep_runs_of(owner_of(job), job.runs);
  if (job.runs.empty()) {
    return fail("cannot find job {}: {}; {}", id,
                job.accounting ? "sacct shows no run of its owner" : job.accounting.error().message,
                job.description ? "scontrol does not show it" : job.description.error().message);
  }
  return job;
}

std::string batch_script_of(const SlurmRun& run) {
  std::string held = ask({"scontrol", "write", "batch_script", run.raw_id, "-"}).value_or("");
  if (held.starts_with("#!")) return held;
  const std::string stored = ask({"sacct", "--batch-script", "-j", run.raw_id}).value_or("");
  return stored.substr(std::min(stored.find("#!"), stored.size()));
}

Result<std::string> drain_reasons(const std::vector<std::string>& nodes) {
  const auto rows = ask({"sinfo", "-R", "-N", "-h", "-a", "--nodes=" + join(compress_host_list(nodes), ","),
                         "--format=%N|%T|%H|%E"});
  if (!rows) return fail(rows.error());
  std::string table = "NODELIST|STATE|TIMESTAMP|REASON\n";
  std::set<std::string_view> seen;  // a node is listed once for each partition
  for (const auto row : split(*rows, '\n')) {
    if (!row.empty() && seen.insert(row).second) table.append(row).push_back('\n');
  }
  return table;
}

Result<std::string> node_events(const std::vector<std::string>& nodes, Time from, Time to) {
  return ask({"sacctmgr", "-P", "show", "event", "nodes=" + join(compress_host_list(nodes), ","),
              "start=" + as_argument(from), "end=" + as_argument(to),
              "format=NodeName,TimeStart%21,TimeEnd%21,State,Reason"});
}

}  // namespace backstay
