#include "diagnose/job_verdict.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/stalls.h"
#include "logs/flight_ranks.h"
#include "logs/scanner.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using Basis = JobVerdict::Basis;

constexpr std::string_view kHowToRecord =
    "Rerun with TORCH_NCCL_TRACE_BUFFER_SIZE=2000 and TORCH_NCCL_DUMP_ON_TIMEOUT=1, and give the dumps to "
    "backstay diagnose.";

std::optional<Stall> stall_of(const JobCase& job) {
  std::vector<RankRemark> remarks;
  remarks.reserve(job.notes.size());
  for (const Note* note : job.notes)
    remarks.push_back({note->remark, job.layout.process_of(*note).rank, note->stream->path});
  return find_stall(remarks, {job.layout.ranks_heard(), job.layout.world_size()});
}

std::optional<JobVerdict> judge_stall(const std::optional<Stall>& stall, const JobCase& job) {
  if (!stall || stall->kind == Stall::Kind::kUndecided || stall->evidence.empty()) return std::nullopt;
  JobVerdict verdict = verdict_from(Basis::kSuspect, *job.notes[stall->evidence.front()]);
  verdict.evidence.clear();
  for (const std::size_t index : stall->evidence) verdict.evidence.push_back(job.notes[index]);
  std::vector<Process> processes;
  processes.reserve(stall->suspects.size());
  for (const auto rank : stall->suspects) processes.push_back({job.layout.host_of_rank(rank), rank});
  verdict.blame(std::move(processes));
  verdict.finding = stall->finding;
  verdict.category = Category::kUnknown;
  verdict.confidence = stall->kind == Stall::Kind::kAbsent ? Confidence::kLow : Confidence::kMedium;
  const std::string who = describe(verdict.suspects);
  if (stall->kind == Stall::Kind::kMismatch) {
    verdict.basis = Basis::kProgram;
    verdict.category = Category::kApplication;
    verdict.hardware = false;
    verdict.confidence = Confidence::kHigh;
    verdict.action =
        "Find the branch that ranks take differently (on rank, data or an error), or the tensor whose size "
        "differs. TORCH_DISTRIBUTED_DEBUG=DETAIL stops at the first mismatch with a traceback.";
  } else if (stall->kind == Stall::Kind::kStuckGpu) {
    verdict.action = fmt::format("Look at the GPU of {}: read dmesg -T for an Xid, and nvidia-smi -q.", who);
    verdict.undetermined = {"Why its GPU stopped. Its host's kernel log would say."};
  } else {
    verdict.action = fmt::format(
        "Look at {}: the end of its output, and its host's dmesg -T. If it hangs again, py-spy dump on that "
        "process shows where it is.",
        who);
    verdict.undetermined = {
        "Why it stopped: its data loader, storage, its GPU or the program. Its stack or its host's kernel "
        "log would say."};
  }
  return verdict;
}

// A framework's own detector names the slow ranks, and they are the likeliest to have held up the rest.
std::optional<JobVerdict> judge_straggler(const JobCase& job) {
  const auto& before = job.failure.before;
  const auto last = std::find_if(before.rbegin(), before.rend(),
                                 [](const Note* note) { return note->is("job.straggler"); });
  const auto ranks =
      last == before.rend() ? std::vector<std::uint32_t>() : expand_ranks((*last)->text("ranks"));
  if (ranks.size() != 1 || job.complaints.empty() || job.is_victim({.rank = ranks.front()}))
    return std::nullopt;
  const bool is_old = (*last)->latest && job.failure.onset > *(*last)->latest + 1h;
  if (is_old || !job.layout.ranks_heard().contains(ranks.front())) return std::nullopt;
  JobVerdict verdict = verdict_from(Basis::kSuspect, **last);
  verdict.blame({{job.layout.host_of_rank(ranks.front()), ranks.front()}});
  verdict.finding = fmt::format("{} had been reported as slow, and is not among those that waited",
                                describe(verdict.suspects));
  verdict.undetermined = {"Why it was slow. nvidia-smi -q on its host shows a GPU that is throttled."};
  return verdict;
}

// How long before it was stopped a job made its last step, if that is far longer than its steps take.
std::optional<Duration> idle_before(const Note& stop, const JobFailure& failure) {
  const auto last_step = failure.last_step();
  if (!last_step || !stop.earliest || !stop.remark->stamped) return std::nullopt;
  const Remark& steps = *failure.last_progress->remark;
  const Duration usual = steps.count > 1
                             ? (steps.last - steps.first) / static_cast<std::int64_t>(steps.count - 1)
                             : Duration(6min);
  const Duration idle = *stop.earliest - *last_step;
  return idle > std::max<Duration>(10 * usual, 20min) ? std::optional(idle) : std::nullopt;
}

JobVerdict judge_stop(const JobCase& job) {
  JobVerdict verdict = verdict_from(Basis::kStopped, *job.stop);
  verdict.confidence = verdict.hardware.has_value() ? Confidence::kHigh : Confidence::kLow;
  const auto idle = idle_before(*job.stop, job.failure);
  if (!idle) return verdict;
  verdict.basis = Basis::kSymptoms;
  verdict.category = Category::kUnknown;
  verdict.hardware.reset();
  verdict.confidence = Confidence::kLow;
  verdict.evidence.push_back(job.failure.last_progress);
  verdict.finding = fmt::format("it made no step in the {} before {}, so it had probably hung",
                                format_duration(*idle), verdict.finding);
  verdict.action = fmt::format("Give the process group a timeout shorter than that. {}", kHowToRecord);
  verdict.undetermined = {
      "Which rank stopped first, and why. The nodes' kernel logs from the time of the last step may say."};
  return verdict;
}

JobVerdict judge_symptoms(const JobCase& job, const std::optional<Stall>& stall) {
  const auto weight = [](const Note* note) {
    return std::tuple(note->is_cause(), !note->is("job.node_failure_unnamed"),
                      note->glyph().category == Category::kUnknown, !note->is_complaint(),
                      !note->is_trouble());
  };
  const Notes& notes = job.notes.empty() ? job.failure.notes : job.notes;
  JobVerdict verdict = verdict_from(Basis::kSymptoms, **std::ranges::min_element(notes, {}, weight));
  if (verdict.evidence.front()->waited() > 0s ||
      verdict.evidence.front()->glyph().name.starts_with("job.flight.")) {
    if (stall && !stall->finding.empty()) verdict.finding = stall->finding;
    verdict.action =
        fmt::format("Add the output of every rank, and the kernel logs of the job's nodes. {}", kHowToRecord);
  }
  verdict.undetermined = {"Which rank or host failed first: those that report this are probably victims."};
  return verdict;
}

// Health checks put an Xid or a few words in a drain's reason.
const Glyph* glyph_of_reason(std::string_view reason, const Catalog& catalog) {
  const std::string words = lower(reason);
  Scanner s{std::string_view(words).substr(std::min(words.find("xid"), words.size()))};
  s.take_while([](char c) { return !is_digit(c); });
  const auto xid = s.take_while(is_digit);
  const std::string line = fmt::format("NVRM: Xid (PCI:0000:00:00): {}, {}", xid, reason);
  auto match = xid.empty() ? std::nullopt : catalog.match({.text = line});
  if (!match) match = catalog.match({.text = reason});
  if (!match) match = catalog.match({.text = reason, .from_bmc = true});
  const bool is_fault =
      match && match->glyph->severity >= Severity::kError && match->glyph->category != Category::kUnknown;
  return is_fault ? match->glyph : nullptr;
}

// A node of the job that was drained as the job failed. It is often all that a user without root can see.
void add_drains(const JobCase& job, const Catalog& catalog, JobVerdict& verdict) {
  if (verdict.category != Category::kUnknown || !job.failure.onset) return;
  const auto suspected = verdict.suspected_hosts();
  std::map<std::string, const Note*> drained;
  for (const Notes* notes : {&job.failure.before, &job.failure.notes}) {
    for (const Note* note : *notes) {
      if (!note->is("job.node_drained") || !note->time() || *note->time() < *job.failure.onset - 10min ||
          *note->time() > job.failure.end.value_or(*job.failure.onset) + 30min)
        continue;
      for (const auto& host : job.layout.hosts_of(*note)) {
        if (suspected.contains(host) || (verdict.host.empty() && job.layout.hosts().contains(host)))
          drained.emplace(host, note);
      }
    }
  }
  if (drained.size() != 1) return;
  const auto& [host, note] = *drained.begin();
  verdict.basis = Basis::kSuspect;
  verdict.host = host;
  verdict.suspects.push_back({.host = host});
  verdict.evidence.insert(verdict.evidence.begin(), note);
  verdict.finding += fmt::format("; {} was drained then, for \"{}\"", host, note->text("reason"));
  verdict.confidence = Confidence::kMedium;
  const Glyph* glyph = glyph_of_reason(note->text("reason"), catalog);
  verdict.action = glyph != nullptr ? glyph->action : note->glyph().action;
  verdict.undetermined = {fmt::format("What the kernel of {} logged.", host)};
  if (glyph == nullptr) return;
  verdict.glyph = glyph;
  verdict.category = glyph->category;
  verdict.hardware = glyph->hardware;
}

bool overlap(const JobVerdict& a, const JobVerdict& b) {
  return (a.rank && a.rank == b.rank) || (!(a.rank && b.rank) && !a.host.empty() && a.host == b.host);
}

// Who, where the verdict has only what: Slurm names no rank for an OOM kill, and the launcher no reason.
void take_identity(const JobVerdict& other, JobVerdict& verdict) {
  const bool is_elsewhere = !verdict.host.empty() && !other.host.empty() && verdict.host != other.host;
  if (is_elsewhere || (verdict.rank && verdict.rank != other.rank) ||
      verdict.glyph->name.starts_with("job.loss."))
    return;
  if (verdict.suspects.size() > 1 && verdict.host.empty()) return;
  if (verdict.host.empty()) verdict.host = other.host;
  if (!verdict.rank &&
      std::ranges::none_of(verdict.suspects, [](const Process& process) { return process.rank.has_value(); }))
    verdict.rank = other.rank;
  verdict.suspects.insert(verdict.suspects.end(), other.suspects.begin(), other.suspects.end());
  if (verdict.evidence.size() < 3) verdict.evidence.push_back(other.evidence.front());
}

// Each source of blame, from the surest down.
std::optional<JobVerdict> find_suspect(const JobCase& job, const std::optional<Stall>& stall) {
  auto stalled = judge_stall(stall, job);
  auto dead = judge_deaths(job);
  auto peer = judge_peers(job);
  if (auto lost = judge_lost_nodes(job)) return lost;
  if (dead && dead->confidence > Confidence::kLow) return dead;
  if (peer && peer->category == Category::kFabric && !(dead && overlap(*dead, *peer))) return peer;
  if (stalled && stalled->confidence > Confidence::kLow) return stalled;
  if (dead) return dead;
  if (peer && stalled) take_identity(*stalled, *peer);
  for (const auto& verdict : {peer, stalled, judge_unkillable(job)}) {
    if (verdict) return verdict;
  }
  return judge_straggler(job);
}

// After a restart, or in a rank that lost its peer, a program's error is the consequence of a sudden death.
bool is_consequence(const JobVerdict& error, const JobVerdict& suspect) {
  const Note& death = *suspect.evidence.front();
  const Note& raised = *error.evidence.front();
  if (error.category != Category::kApplication || suspect.confidence == Confidence::kLow) return false;
  if (death.is("job.node_failure")) return raised.is("job.exception") || precedes(death, raised);
  return death.is("job.exit") && precedes(death, raised) && !overlap(suspect, error);
}

// Without stamps, the ranks that the scheduler killed last may seem to have failed first.
bool was_only_stopped(const JobCase& job) {
  if (job.stop == nullptr) return false;
  if (!job.stop->is_any({"job.time_limit", "job.preempted"}))
    return std::ranges::none_of(job.notes, &Note::is_trouble);
  return std::ranges::none_of(job.notes, [](const Note* note) {
    return note->waited() > 0s || note->is("job.node_failure_unnamed") ||
           note->glyph().category == Category::kFabric;
  });
}

JobVerdict choose(const JobCase& job) {
  auto [firm, doubtful] = judge_own_errors(job);
  const auto stall = stall_of(job);
  const auto suspect = find_suspect(job, stall);
  if (firm && !(suspect && is_consequence(*firm, *suspect))) {
    if (suspect && !suspect->evidence.front()->is("job.node_failure")) take_identity(*suspect, *firm);
    return *firm;
  }
  if (suspect) {
    const bool is_its_own = doubtful && overlap(*doubtful, *suspect) && !is_consequence(*doubtful, *suspect);
    auto own = is_its_own ? doubtful : judge_outlived_errors(job, *suspect);
    if (own) take_identity(*suspect, *own);
    return own ? *own : *suspect;
  }
  if (was_only_stopped(job)) return judge_stop(job);
  const auto is_victim = [&](const Process& process) { return job.is_victim(process); };
  const bool lost_a_node =
      std::ranges::any_of(job.notes, [](const Note* note) { return note->is("job.node_failure_unnamed"); });
  return doubtful && !lost_a_node && std::ranges::none_of(doubtful->suspects, is_victim)
             ? *doubtful
             : judge_symptoms(job, stall);
}

}  // namespace

JobVerdict judge_job(const JobCase& job, const Catalog& catalog) {
  JobVerdict verdict = choose(job);
  if (job.failure.announcement != nullptr) verdict = judge_announced(job, verdict);
  add_drains(job, catalog, verdict);
  return verdict;
}

}  // namespace backstay
