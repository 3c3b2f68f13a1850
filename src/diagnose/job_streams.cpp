#include "diagnose/job_streams.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "base/hosts.h"
#include "base/text.h"
#include "base/words.h"
#include "logs/job_paths.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

// At this scale every step overflows, and training has stopped.
constexpr double kLowestLossScale = 1;

// These may concern any job or none, unlike what a job's own output holds.
bool is_schedulers(const Source& source, const Remark& remark) {
  if (!remark.values.text("table").empty()) return true;
  return source.channel != Channel::kJob &&
         (remark.glyph->name.starts_with("job.node") || remark.is("job.gpu.missing")) &&
         !remark.is("job.node_failure_unnamed");
}

Note make_note(const Source& source, const Remark& remark) {
  Note note{.remark = &remark, .source = &source};
  if (remark.has_date()) note.earliest = source.aligned(remark.first);
  if (remark.stamped) note.latest = note.earliest;
  return note;
}

void bound_times(std::vector<Note>& notes) {
  std::optional<Time> previous;
  for (Note& note : notes) {
    // The lines before a job's first own one went to another reader, with their stamps.
    if (!note.earliest) note.earliest = previous;
    if (note.remark->has_date()) previous = note.source->aligned(note.remark->last);
  }
  std::optional<Time> next;
  for (auto note = notes.rbegin(); note != notes.rend(); ++note) {
    if (note->latest) {
      next = note->latest;
      continue;
    }
    note->latest = next;
    // Files that were joined end to end step back in time, and a line may be from either side of the joint.
    if (note->earliest && next && *note->earliest > *next) note->earliest.reset();
  }
}

const std::vector<std::string>& expanded(std::string_view list, const JobStream& stream) {
  static const std::vector<std::string> none;
  if (list.empty()) return none;
  const auto [entry, is_new] = stream.expanded_lists.try_emplace(list);
  if (is_new) entry->second = expand_host_list(list).value_or(none);
  return entry->second;
}

std::set<std::string> hosts_named_in(const std::deque<JobStream>& streams) {
  constexpr std::size_t kMaxListed = 1'000'000;
  std::set<std::string> hosts;
  std::size_t listed = 0;
  for (const JobStream& stream : streams) {
    for (const Note& note : stream.notes) {
      for (const auto* name : {"printer", "host", "peer", "node"})
        hosts.insert(short_host_name(note.text(name)));
      if (listed > kMaxListed) continue;
      for (const auto* list : {&note.hosts(), &note.nodes()}) {
        for (const auto& host : *list) hosts.insert(short_host_name(host));
        listed += list->size();
      }
    }
  }
  return hosts;
}

// The hosts on which a stream's own lines say that they were printed.
std::set<std::string> printers_of(const JobStream& stream) {
  std::set<std::string> hosts;
  for (const Note& note : stream.notes) {
    const bool names_its_own =
        note.id("summary") || (note.is_cause() && std::ranges::any_of(note.text("host"), is_letter));
    const auto host = names_its_own ? note.text("host") : note.text("printer");
    if (!host.empty() && !note.is_stop()) hosts.insert(short_host_name(host));
  }
  return hosts;
}

// Whether the host that the path suggests is borne out. A job's output is named after the job as often as
// after a host, and may hold the lines of many hosts.
void take_host_from_path(JobStream& stream, const Story& story, const std::set<std::string>& named) {
  const auto file = last_name(stream.path);
  const auto printers = printers_of(stream);
  const bool is_whole_jobs = !read_job_path(file).job.empty() && !contains(file, story.host);
  if (!contains(lower(stream.path), lower(story.host)) || printers.size() > 1 || is_whole_jobs) return;
  const auto is_own_log = [&](const Source& source) {
    return source.channel != Channel::kJob && (source.origin.path != stream.path || !source.bursts.empty());
  };
  const bool has_own_log = std::ranges::any_of(story.sources, is_own_log);
  const bool is_named =
      named.contains(short_host_name(story.host)) ||
      std::ranges::any_of(story.sources, [](const Source& source) { return !source.host.empty(); });
  // In a container a process knows only its pod's name, after which the file is then named.
  const bool is_pods = !printers.empty() && contains(lower(file), *printers.begin());
  const bool agrees = printers.empty() || printers.contains(short_host_name(story.host));
  const bool is_plausible =
      is_named || !is_plainly_a_jobs_name(story.host) || (has_own_log && has_digit(story.host));
  // People name the one file that they hand over as they please.
  if (!is_named && !has_own_log && !has_digit(story.host) && stream.notes.front().source->origin.is_argument)
    return;
  if (!(agrees ? is_plausible : (is_pods && has_own_log) || is_named)) return;
  stream.host = story.host;
  stream.host_is_a_guess = !is_named && !has_own_log;
}

void read_path(JobStream& stream) {
  if (stream.is_schedulers) return;
  const JobPath path = read_job_path(stream.path);
  stream.rank = path.rank;
  stream.local_rank = path.local_rank;
  std::set<std::string_view> ids;
  for (const Note& note : stream.notes) ids.insert(note.text("job"));
  ids.erase("");
  // The name holds an array's own id and the lines hold each task's, so the name goes first.
  stream.job = !path.job.empty() ? path.job : ids.size() == 1 ? *ids.begin() : "";
}

}  // namespace

bool Note::is_any(std::initializer_list<std::string_view> names) const {
  return std::ranges::find(names, glyph().name) != names.end();
}

std::optional<std::uint32_t> Note::id(std::string_view name) const {
  const auto number = remark->values.number(name);
  if (!number || *number < 0 || *number > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
  return static_cast<std::uint32_t>(*number);
}

const std::vector<std::string>& Note::hosts() const {
  return expanded(is("job.nodes") ? "" : text("hosts"), *stream);
}

const std::vector<std::string>& Note::nodes() const {
  return expanded(is("job.nodes") && text("nodes").empty() ? text("hosts") : text("nodes"), *stream);
}

Duration Note::waited() const {
  if (const auto seconds = id("ran_s")) return std::chrono::seconds(*seconds);
  return std::chrono::milliseconds(id("ran_ms").value_or(id("timeout_ms").value_or(0)));
}

bool Note::is_trouble() const {
  if (is("job.loss.overflow"))
    return parse_double(text("scale")).value_or(kLowestLossScale + 1) <= kLowestLossScale;
  return glyph().severity >= Severity::kError && glyph().role != Role::kContext;
}

bool Note::is_complaint() const {
  return glyph().role == Role::kSymptom && is_trouble() && !is_stop() &&
         !is_any({"job.exit", "job.failed", "job.node_failure", "job.node_failure_unnamed",
                  "job.node_refused", "job.unkillable", "job.run.incident"});
}

bool precedes(const Note& a, const Note& b) {
  // Most stamps are of whole seconds.
  if (a.latest && b.earliest && *a.latest + 1s < *b.earliest) return true;
  if (b.latest && a.earliest && *b.latest + 1s < *a.earliest) return false;
  return a.stream == b.stream && &a < &b;
}

std::deque<JobStream> gather_job_streams(const std::vector<Story>& stories) {
  using Key = std::tuple<std::string_view, std::string_view, bool, std::string_view>;
  std::map<Key, std::pair<const Story*, std::vector<Note>>> by_key;
  for (const Story& story : stories) {
    for (const Source& source : story.sources) {
      for (const Remark& remark : source.remarks) {
        if (remark.glyph->subject != Subject::kJob) continue;
        const bool apart = is_schedulers(source, remark);
        auto& entry =
            by_key[{source.origin.path, source.host, apart, apart ? remark.values.text("job") : ""}];
        entry.first = &story;
        entry.second.push_back(make_note(source, remark));
      }
    }
  }
  std::deque<JobStream> streams;
  std::vector<std::pair<JobStream*, const Story*>> by_path;
  for (auto& [key, entry] : by_key) {
    const auto& [path, host, apart, job] = key;
    JobStream& stream = streams.emplace_back(JobStream{.path = std::string(path),
                                                       .job = std::string(job),
                                                       .is_schedulers = apart,
                                                       .notes = std::move(entry.second)});
    std::ranges::stable_sort(stream.notes, {}, [](const Note& note) { return note.remark->line; });
    for (Note& note : stream.notes) note.stream = &stream;
    if (!apart) bound_times(stream.notes);
    if (!apart && !host.empty()) stream.host = entry.first->host;
    if (!apart && host.empty() && !entry.first->host.empty()) by_path.emplace_back(&stream, entry.first);
    read_path(stream);
  }
  const auto named = by_path.empty() ? std::set<std::string>() : hosts_named_in(streams);
  for (const auto& [stream, story] : by_path) take_host_from_path(*stream, *story, named);
  return streams;
}

}  // namespace backstay
