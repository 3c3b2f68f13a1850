// Processes and nodes that died without saying why.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "diagnose/attributes.h"
#include "diagnose/job_verdict.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

struct Signal {
  int number = 0;
  std::string_view name;
  std::string_view words;  // as the shell and srun put it
  std::string_view advice;
};
constexpr int kAbort = 6;
constexpr int kTerminate = 15;
constexpr std::array kSignals{
    Signal{2, "SIGINT", "Interrupt"},
    Signal{4, "SIGILL", "Illegal",
           "A library was probably built for another processor. Compare this host's CPU model with the "
           "others'."},
    Signal{kAbort, "SIGABRT", "Abort",
           "Look for a C++ error just above in that rank's own output, and rerun with "
           "TORCH_SHOW_CPP_STACKTRACES=1."},
    Signal{7, "SIGBUS", "Bus",
           "A full /dev/shm, a mapped file that changed, or a bad memory page does this. Check df /dev/shm, "
           "and the host's dmesg -T for \"Memory failure\"."},
    Signal{8, "SIGFPE", "Floating"},
    Signal{9, "SIGKILL", "Kill",
           "The kernel's OOM killer is the usual sender. Its line in the host's dmesg -T, or sacct -j JOB -o "
           "State,MaxRSS, would settle it."},
    Signal{11, "SIGSEGV", "Segmentation",
           "Rerun with PYTHONFAULTHANDLER=1 to see where. If it is always this host, read its dmesg -T for "
           "memory errors and Xids."},
    Signal{kTerminate, "SIGTERM", "Terminat"}};

const Signal* signal_of(const Note& note) {
  const auto code = std::clamp<std::int64_t>(note.remark->values.number("code").value_or(0), -1000, 1000);
  // A shell adds 128, and a status of one byte shows -9 as 247.
  const auto number = note.remark->values.number("signal").value_or(code < 0     ? -code
                                                                    : code > 224 ? 256 - code
                                                                                 : code - 128);
  const auto text = note.text("signal");
  const auto* const found = std::ranges::find_if(kSignals, [&](const Signal& signal) {
    return signal.number == number || text == signal.name || text.starts_with(signal.words);
  });
  return found == kSignals.end() ? nullptr : found;
}

// A process that gives up on its peers raises an exception or aborts. Any other signal comes from outside it.
bool is_sudden(const Note& note) {
  const Signal* signal = signal_of(note);
  return signal != nullptr && signal->number != kAbort && signal->number != kTerminate && signal->number != 2;
}

class Deaths {
 public:
  explicit Deaths(const JobCase& job) : job_(job) {
    for (const Note* note : job.failure.notes) {
      if (note->is_any({"job.teardown", "job.force_kill"}) && note->id("target_pid"))
        signalled_.emplace(note->stream, *note->id("target_pid"));
      if (note->is("job.exit") && note->id("local_rank"))
        hosts_with_launcher_.insert(job.layout.process_of(*note).host);
    }
    for (const Note* note : job.complaints) {
      const Note*& first = note->waited() > 0s ? first_timeout_ : first_complaint_;
      if (first == nullptr || precedes(*note, *first)) first = note;
      if (!job.layout.process_of(*note).rank)
        with_nameless_complaint_.emplace(note->stream, note->remark->job.task);
    }
  }

  bool is_unexplained(const Note& note) const {
    const Signal* signal = signal_of(note);
    if (!note.is("job.exit") || (signal != nullptr && signal->number == kTerminate)) return false;
    const Process process = job_.layout.process_of(note);
    if ((process.pid && signalled_.contains({note.stream, *process.pid})) || job_.is_victim(process))
      return false;
    // A launcher exits because its worker did.
    const bool is_launcher = job_.layout.tasks_are_nodes() && !note.text("tasks").empty();
    if (is_launcher && (!is_sudden(note) || hosts_with_launcher_.contains(process.host))) return false;
    if (first_timeout_ != nullptr && precedes(*first_timeout_, note)) return false;
    if (first_complaint_ != nullptr && first_complaint_->latest &&
        note.earliest > *first_complaint_->latest + 2min)
      return false;
    return is_sudden(note) || job_.complaints.empty() || (process.rank && !may_have_complained(note));
  }

 private:
  // A launcher's workers print to its stream, under its label. srun's own line may be of any task.
  bool may_have_complained(const Note& note) const {
    if (!note.id("local_rank")) return !with_nameless_complaint_.empty();
    return with_nameless_complaint_.contains({note.stream, note.remark->job.task}) ||
           (!with_nameless_complaint_.empty() && note.stream->host.empty() && !note.remark->job.task);
  }

  const JobCase& job_;
  std::set<std::pair<const JobStream*, std::uint32_t>> signalled_;
  std::set<std::string> hosts_with_launcher_;
  const Note* first_timeout_ = nullptr;
  const Note* first_complaint_ = nullptr;
  std::set<std::pair<const JobStream*, std::optional<std::uint32_t>>> with_nameless_complaint_;
};

std::string manner_of(const Note& note) {
  if (const Signal* signal = signal_of(note)) return fmt::format("was killed by {}", signal->name);
  return note.text("code").empty() ? "died" : fmt::format("exited with code {}", note.text("code"));
}

std::vector<std::string> lost_hosts(const Note& note, const JobCase& job) {
  const JobLayout& layout = job.layout;
  auto hosts = note.text("host").empty() ? layout.hosts_of(note) : std::vector{layout.process_of(note).host};
  if (!note.stream->is_schedulers || !note.stream->job.empty()) return hosts;
  // The controller's log also tells of other jobs' nodes, and of those that failed once this job was over.
  const Note* first = job.complaints.empty() ? nullptr : job.complaints.front();
  if (first != nullptr && first->latest && note.latest > *first->latest + 10min) return {};
  const auto is_ours = [&](const std::string& host) { return layout.hosts().contains(host); };
  if (layout.has_all_hosts() || std::ranges::any_of(hosts, is_ours))
    std::erase_if(hosts, std::not_fn(is_ours));
  return hosts;
}

void add_processes(const Note& note, const JobLayout& layout, std::vector<Process>& processes) {
  const auto hosts = layout.hosts_of(note);
  if (hosts.size() <= 1) return processes.push_back(layout.process_of(note));
  for (const auto& host : hosts) processes.push_back({.host = host});
}

}  // namespace

std::optional<JobVerdict> judge_deaths(const JobCase& job) {
  const Deaths deaths(job);
  Notes dead;
  std::ranges::copy_if(job.notes, std::back_inserter(dead),
                       [&](const Note* note) { return deaths.is_unexplained(*note); });
  if (dead.empty()) return std::nullopt;
  if (std::ranges::any_of(dead, [](const Note* note) { return is_sudden(*note); }))
    std::erase_if(dead, [](const Note* note) { return !is_sudden(*note); });
  const Note* first = dead.front();
  for (const Note* note : dead) first = precedes(*note, *first) ? note : first;

  JobVerdict verdict = verdict_from(JobVerdict::Basis::kSuspect, *first);
  std::vector<Process> processes;
  for (const Note* note : dead) {
    const bool is_later = first->latest && note->earliest > *first->latest + 2s;
    // srun reports tasks as they end, and one report covers all that ended together.
    if (!is_later && (note == first || note->text("tasks").empty() || !is_sudden(*note)))
      add_processes(*note, job.layout, processes);
  }
  verdict.blame(std::move(processes));
  verdict.finding = fmt::format("{} {}, and logged no reason", describe(verdict.suspects), manner_of(*first));
  if (const Signal* signal = signal_of(*first); signal != nullptr && !signal->advice.empty())
    verdict.action = signal->advice;
  verdict.undetermined = {"Why it died. Add its host's kernel log and that rank's own output."};
  if (is_sudden(*first) && (verdict.rank || !verdict.host.empty())) verdict.confidence = Confidence::kMedium;
  return verdict;
}

std::optional<JobVerdict> judge_lost_nodes(const JobCase& job) {
  Notes named;
  std::ranges::copy_if(job.notes, std::back_inserter(named), [&](const Note* note) {
    return note->is_any({"job.node_failure", "job.node_refused", "job.node_unresponsive"}) &&
           !lost_hosts(*note, job).empty();
  });
  const auto is_of_job = [](const Note* note) {
    return !note->stream->is_schedulers || !note->text("job").empty();
  };
  if (std::ranges::any_of(named, is_of_job)) std::erase_if(named, std::not_fn(is_of_job));
  if (named.empty()) return std::nullopt;
  JobVerdict verdict = verdict_from(JobVerdict::Basis::kSuspect, *named.front());
  std::set<std::string> hosts;
  for (const Note* note : named) {
    for (const auto& host : lost_hosts(*note, job)) hosts.insert(host);
  }
  std::vector<Process> processes;
  processes.reserve(hosts.size());
  for (const auto& host : hosts) processes.push_back({.host = host});
  verdict.blame(std::move(processes));
  verdict.finding += fmt::format(" ({})", some_hosts({hosts.begin(), hosts.end()}, 40));
  verdict.confidence = Confidence::kMedium;
  if (named.front()->is("job.node_refused")) return verdict;
  verdict.undetermined = {
      "Why the node stopped answering. Its BMC's log and its kernel log from before the reboot (journalctl "
      "-k -b -1) would say."};
  return verdict;
}

// A process that is stopped or stuck in a driver does not die when it is asked to.
std::optional<JobVerdict> judge_unkillable(const JobCase& job) {
  Notes stuck;
  std::ranges::copy_if(job.notes, std::back_inserter(stuck),
                       [](const Note* note) { return note->is_any({"job.unkillable", "job.force_kill"}); });
  std::vector<Process> processes;
  for (const Note* note : stuck) {
    const Process process = job.layout.process_of(*note);
    if (job.is_victim(process)) return std::nullopt;
    processes.push_back(process);
  }
  if (stuck.empty()) return std::nullopt;
  JobVerdict verdict = verdict_from(JobVerdict::Basis::kSuspect, *stuck.front());
  verdict.blame(std::move(processes));
  const bool stands_out =
      stuck.front()->is("job.unkillable") ? !verdict.host.empty() : stuck.size() == 1 && verdict.rank;
  if (!stands_out) return std::nullopt;
  verdict.finding = fmt::format("only {} would not stop when told to, so it was probably stuck",
                                describe(verdict.suspects));
  verdict.action =
      "Read that host's dmesg -T for an Xid, a hung task or a file system that stopped answering. Next time, "
      "run py-spy dump on the process before the job is stopped.";
  verdict.undetermined = {"What it was stuck in."};
  return verdict;
}

}  // namespace backstay
