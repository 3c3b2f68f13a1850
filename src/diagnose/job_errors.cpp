// Which of the errors that processes reported of themselves came first, and whose it is.

#include <algorithm>

#include "base/shape.h"
#include "base/text.h"
#include "diagnose/job_pieces.h"
#include "diagnose/job_verdict.h"
#include "logs/job_prefix.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

// Errors this close are one moment: clocks differ, and so does the time that it takes to print a traceback.
constexpr Duration kSameMoment = 10s;
// A hang starts within a step or a checkpoint of its cause.
constexpr Duration kLongBefore = 30min;
constexpr std::size_t kLeastOverflowsAtFloor = 3;

// Only the rank that logs prints the loss.
bool blames_no_rank(const Note& note) { return note.glyph().name.starts_with("job.loss."); }

// Every rank raises it alike, and its words say whose numbers were wrong.
bool is_of_a_guard(const Note& note) { return note.glyph().name.starts_with("job.guard."); }

// Lower says more.
int vagueness(const Note& note) {
  if (note.glyph().hardware.value_or(false)) return 0;
  if (note.is("job.exception")) return 4;
  if (note.glyph().category == Category::kUnknown) return 3;
  return note.is("job.loss.overflow") ? 2 : 1;
}

std::string_view message_of(const Note& note) { return trim(peel_prefixes(note.remark->text).message); }

bool is_same_error(const Note& a, const Note& b) {
  if (a.is("job.exception") && b.is("job.exception"))
    return shape_of(message_of(a).substr(0, 40)) == shape_of(message_of(b).substr(0, 40));
  return &a.glyph() == &b.glyph();
}

// When the others began to wait, by their own timeouts.
std::optional<Time> start_of_waiting(const JobCase& job) {
  std::optional<Time> start;
  for (const Note* note : job.complaints) {
    if (note->earliest) start = std::min(start.value_or(Time::max()), *note->earliest - note->waited());
  }
  return start;
}

const Note* first_timeout(const JobCase& job) {
  const Note* first = nullptr;
  for (const Note* note : job.complaints) {
    if (note->waited() > 0s && (first == nullptr || precedes(*note, *first))) first = note;
  }
  return first;
}

// The errors of the first moment, the one that says most first.
Notes earliest_of(Notes errors) {
  Time moment = Time::max() - kSameMoment;
  for (const Note* note : errors) moment = std::min(moment, note->latest.value_or(moment));
  std::ranges::stable_sort(errors, {}, [&](const Note* note) {
    return std::pair(note->earliest > moment + kSameMoment, vagueness(*note));
  });
  return errors;
}

// One process often prints a vague error and then the real one.
const Note* clearest_of_process(const Note& first, const Notes& errors, const JobLayout& layout) {
  const Process process = layout.process_of(first);
  const Note* clearest = &first;
  for (const Note* note : errors) {
    const bool says_more =
        vagueness(*note) < vagueness(*clearest) && (vagueness(*clearest) >= 3 || vagueness(*note) == 0);
    if (says_more && layout.process_of(*note).is_same(process)) clearest = note;
  }
  return clearest;
}

// Old versions print no rank before a traceback. The launcher names it next, unless a victim ended in
// between.
Process speaker_of(const Note& error, const JobCase& job) {
  constexpr std::ptrdiff_t kLookAhead = 64;
  Process process = job.layout.process_of(error);
  const auto after = std::span(&error + 1, std::to_address(error.stream->notes.end()));
  if (process.rank || process.pid || error.text("place").empty()) return process;
  for (const Note& next : after.first(std::min<std::size_t>(after.size(), kLookAhead))) {
    if (next.remark->job.task != error.remark->job.task) continue;
    if (next.is_complaint() || (next.is_cause() && !is_same_error(error, next))) break;
    if (!next.is("job.exit") || !next.id("local_rank")) continue;
    const Process dead = job.layout.process_of(next);
    const bool fits = next.text("code") == "1" && error.remark->count == 1 && !job.is_victim(dead) &&
                      (!process.local_rank || process.local_rank == dead.local_rank) &&
                      (process.host.empty() || process.host == dead.host);
    return fits ? dead : process;
  }
  return process;
}

void blame_speakers(const Note& lead, const Notes& errors, const JobCase& job, JobVerdict& verdict) {
  std::vector<Process> processes;
  for (const Note* note : errors) {
    if (!is_same_error(lead, *note) || (lead.latest && note->earliest > *lead.latest + 6 * kSameMoment))
      continue;
    if (note != &lead && verdict.evidence.size() < 3) verdict.evidence.push_back(note);
    const auto hosts = job.layout.hosts_of(*note);
    if (hosts.size() <= 1) processes.push_back(speaker_of(*note, job));
    for (std::size_t i = 0; hosts.size() > 1 && i < hosts.size(); ++i)
      processes.push_back({.host = hosts[i]});
  }
  verdict.blame(std::move(processes));
  std::set<std::uint32_t> ranks;
  for (const Process& process : verdict.suspects) {
    if (process.rank) ranks.insert(*process.rank);
  }
  // What every rank suffers is the program's doing, on one host as on many.
  const bool is_programs = lead.is("job.exception") || verdict.category == Category::kGpuOom ||
                           verdict.category == Category::kNumerics;
  if (is_programs && ranks.size() > 1 && ranks.size() >= job.layout.ranks_heard().size() &&
      job.layout.hosts().size() <= 1)
    verdict.host.clear();
}

// Each healthy rank names the odd one, and that one names a healthy rank.
void blame_by_vote(const Notes& errors, const JobCase& job, JobVerdict& verdict) {
  std::map<std::uint32_t, std::size_t> votes;
  for (const Note* note : errors) {
    if (note->is("job.collective.mismatch") && note->id("rank")) ++votes[*note->id("rank")];
  }
  if (votes.empty()) return;
  const auto most = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->second;
  std::vector<Process> named;
  for (const auto& [rank, count] : votes) {
    if (count == most) named.push_back({job.layout.host_of_rank(rank), rank});
  }
  verdict.blame(std::move(named));
}

void put_into_words(const Note& lead, JobVerdict& verdict) {
  constexpr std::size_t kMaxQuoteBytes = 160;
  if (blames_no_rank(lead)) return;
  const std::string who = describe(verdict.suspects);
  if (lead.is("job.exception")) {
    verdict.finding = fmt::format("{} raised {}", who, message_of(lead).substr(0, kMaxQuoteBytes));
  } else if (who != "a process") {
    verdict.finding = fmt::format("{} ({})", lead.glyph().summary, who);
  }
  if (!verdict.hardware)
    verdict.undetermined.emplace_back(
        "Whether hardware is at fault. The host's kernel log would show it, and so would the same host "
        "failing in another job.");
}

std::optional<JobVerdict> judge(const Notes& all, const JobCase& job) {
  if (all.empty()) return std::nullopt;
  const Notes errors = earliest_of(all);
  const Note& lead = *clearest_of_process(*errors.front(), errors, job.layout);
  JobVerdict verdict = verdict_from(JobVerdict::Basis::kOwnError, lead);
  if (const auto rank = lead.id("blamed_rank")) verdict.blame({{job.layout.host_of_rank(*rank), rank}});
  if (!blames_no_rank(lead) && !is_of_a_guard(lead)) blame_speakers(lead, errors, job, verdict);
  if (lead.is("job.collective.mismatch")) blame_by_vote(errors, job, verdict);
  verdict.confidence = verdict.category == Category::kUnknown ? Confidence::kLow
                       : verdict.hardware.has_value()         ? Confidence::kHigh
                                                              : Confidence::kMedium;
  put_into_words(lead, verdict);
  return verdict;
}

// Sorts a failure's errors by how far they can be believed to have ended it.
class Sifter {
 public:
  enum class Weight { kNone, kDoubtful, kFirm };

  explicit Sifter(const JobCase& job)
      : job_(job), waiting_(start_of_waiting(job)), timeout_(first_timeout(job)) {
    for (const Note* note : job.notes) {
      if (note->is("job.loss.overflow") && note->is_trouble()) overflows_ += note->remark->count;
      has_python_exit_ |= (note->is("job.exit") && note->text("code") == "1") || note->is("job.failed");
    }
  }

  Weight weigh(const Note& note) const {
    if (!note.is_cause() || is_old(note)) return Weight::kNone;
    if (note.is("job.loss.overflow") && overflows_ < kLeastOverflowsAtFloor) return Weight::kNone;
    // Broken hardware is never the result of waiting, and may come to light only as a hang is torn down.
    const bool is_hardware =
        note.glyph().hardware.value_or(false) && note.glyph().category != Category::kFabric;
    if (is_hardware || note.is_any({"job.host_oom", "job.net.port_down", "job.net.adapter_fault"}))
      return Weight::kFirm;
    const Process process = job_.layout.process_of(note);
    if (vagueness(note) > 1 && job_.is_victim(process, &note)) return Weight::kNone;
    if (timeout_ != nullptr && precedes(*timeout_, note)) return Weight::kDoubtful;
    if (!note.is("job.exception")) return Weight::kFirm;
    // Libraries print exceptions and go on. PyTorch puts the rank before one that nothing caught.
    if (job_.is_victim(process)) return Weight::kNone;
    return note.remark->job.rank || has_python_exit_ ? Weight::kFirm : Weight::kDoubtful;
  }

 private:
  bool is_old(const Note& note) const {
    if (!note.latest) return false;
    const Time last = *note.latest + (note.remark->last - note.remark->first);
    return waiting_ > last + kLongBefore || job_.failure.last_step() > last + kOutlived;
  }

  const JobCase& job_;
  std::optional<Time> waiting_;
  const Note* timeout_;
  std::uint64_t overflows_ = 0;
  bool has_python_exit_ = false;
};

}  // namespace

OwnErrors judge_own_errors(const JobCase& job) {
  const Sifter sifter(job);
  Notes firm;
  Notes doubtful;
  for (const Note* note : job.notes) {
    const auto weight = sifter.weigh(*note);
    if (weight != Sifter::Weight::kNone) (weight == Sifter::Weight::kFirm ? firm : doubtful).push_back(note);
  }
  OwnErrors errors{judge(firm, job), judge(doubtful, job)};
  if (errors.doubtful)
    errors.doubtful->confidence = std::min(errors.doubtful->confidence, Confidence::kMedium);
  return errors;
}

std::optional<JobVerdict> judge_outlived_errors(const JobCase& job, const JobVerdict& suspect) {
  // Python exits with 1 after it has printed an exception, and a launcher may not say whose.
  const Note& sign = *suspect.evidence.front();
  if (sign.is("job.exit") && sign.text("code") != "1") return std::nullopt;
  Notes errors;
  for (const Note* note : job.failure.outlived) {
    const auto rank = job.layout.process_of(*note).rank;
    const bool is_suspects =
        rank && suspect.rank ? rank == suspect.rank : sign.is("job.exit") && sign.stream == note->stream;
    const bool is_long_before = note->latest && job.failure.onset > *note->latest + kLongBefore;
    if (is_suspects && !is_long_before && !blames_no_rank(*note) &&
        (sign.is("job.exit") || !note->text("place").empty()))
      errors.push_back(note);
  }
  auto verdict = judge(errors, job);
  if (verdict) verdict->confidence = std::min(verdict->confidence, Confidence::kMedium);
  return verdict;
}

}  // namespace backstay
