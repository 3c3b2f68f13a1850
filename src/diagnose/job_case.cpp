#include <algorithm>

#include "base/text.h"
#include "diagnose/attributes.h"
#include "diagnose/job_verdict.h"
#include "logs/flight_ranks.h"

namespace backstay {
namespace {

bool is_policy(const Note& note) { return note.is_any({"job.time_limit", "job.preempted"}); }

// A launcher also stops a job because a rank failed, so only the scheduler's policy explains an error away.
bool follows_from(const Note& note, const Note& stop) {
  if (note.is_any({"job.unkillable", "job.node_failure", "job.force_kill", "job.teardown", "job.host_oom"}))
    return false;
  if (!is_policy(stop) && note.is_cause() && !note.is("job.exception")) return false;
  return &note == &stop || note.is_stop() || precedes(stop, note);
}

}  // namespace

JobCase::JobCase(const JobFailure& of, const HostNames& names) : failure(of), layout(of, names) {
  for (const Note* note : failure.notes) {
    if (!note->is_stop()) continue;
    if (stop == nullptr || (is_policy(*note) != is_policy(*stop) ? is_policy(*note) : precedes(*note, *stop)))
      stop = note;
  }
  for (const Note* note : failure.notes) {
    if (stop != nullptr && follows_from(*note, *stop)) continue;
    notes.push_back(note);
    if (!note->is_complaint()) continue;
    complaints.push_back(note);
    const Process process = layout.process_of(*note);
    if (process.rank) first_complaint_of_rank_.try_emplace(*process.rank, note);
    if (process.pid) first_complaint_of_pid_.try_emplace({*process.pid, process.host}, note);
  }
}

bool JobCase::is_victim(const Process& process, const Note* by) const {
  const auto is_earlier = [&](const Note* complaint) { return by == nullptr || precedes(*complaint, *by); };
  const auto of_rank =
      process.rank ? first_complaint_of_rank_.find(*process.rank) : first_complaint_of_rank_.end();
  if (of_rank != first_complaint_of_rank_.end() && is_earlier(of_rank->second)) return true;
  const auto of_pid = process.pid ? first_complaint_of_pid_.find({*process.pid, process.host})
                                  : first_complaint_of_pid_.end();
  return of_pid != first_complaint_of_pid_.end() && is_earlier(of_pid->second);
}

std::set<std::uint32_t> JobCase::victim_ranks() const {
  std::set<std::uint32_t> ranks;
  for (const auto& [rank, note] : first_complaint_of_rank_) ranks.insert(rank);
  return ranks;
}

void JobVerdict::blame(std::vector<Process> processes) {
  suspects = std::move(processes);
  std::set<std::string_view> hosts;
  std::set<std::uint32_t> ranks;
  bool has_unplaced_rank = false;
  for (const Process& process : suspects) {
    if (!process.host.empty()) hosts.insert(process.host);
    if (process.rank) ranks.insert(*process.rank);
    has_unplaced_rank |= process.rank && process.host.empty();
  }
  host = hosts.size() == 1 && !(has_unplaced_rank && ranks.size() > 1) ? *hosts.begin() : "";
  rank = ranks.size() == 1 && hosts.size() <= 1 ? std::optional(*ranks.begin()) : std::nullopt;
}

std::set<std::string> JobVerdict::suspected_hosts() const {
  std::set<std::string> hosts;
  for (const Process& process : suspects) hosts.insert(process.host);
  hosts.erase("");
  return hosts;
}

JobVerdict verdict_from(JobVerdict::Basis basis, const Note& note) {
  const Glyph& glyph = note.glyph();
  return {.basis = basis,
          .glyph = &glyph,
          .category = glyph.category,
          .hardware = glyph.hardware,
          .evidence = {&note},
          .finding = glyph.summary,
          .action = glyph.action};
}

std::string describe(const std::vector<Process>& processes) {
  std::set<std::string> hosts;
  std::set<std::uint32_t> ranks;
  for (const Process& process : processes) {
    if (!process.host.empty()) hosts.insert(process.host);
    if (process.rank) ranks.insert(*process.rank);
  }
  std::string who = compress_ranks(std::vector(ranks.begin(), ranks.end()));
  if (ranks.empty()) {
    const bool has_local_rank = processes.size() == 1 && processes.front().local_rank;
    who = has_local_rank     ? fmt::format("local rank {}", processes.front().local_rank.value_or(0))
          : hosts.size() > 1 ? "processes"
                             : "a process";
  } else {
    who = who.size() > 24 ? counted(ranks.size(), "rank") : (ranks.size() == 1 ? "rank " : "ranks ") + who;
  }
  return hosts.empty() ? who : fmt::format("{} on {}", who, some_hosts({hosts.begin(), hosts.end()}, 40));
}

}  // namespace backstay
