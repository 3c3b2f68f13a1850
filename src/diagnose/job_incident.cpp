#include "diagnose/job_incident.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/wording.h"

namespace backstay {
namespace {

using Basis = JobVerdict::Basis;

constexpr std::size_t kMaxVictimLines = 4;
constexpr std::size_t kMaxEvidence = 40;

Evidence cite(const Note& note, const JobLayout& layout, Evidence::Kind kind) {
  const Process process = layout.process_of(note);
  Evidence evidence{.kind = kind,
                    .host = process.host,
                    .rank = process.rank,
                    .file = note.source->origin.name,
                    .line = note.remark->line,
                    .text = note.remark->text,
                    .glyph = note.glyph().name,
                    .time = note.remark->stamped ? note.earliest : std::nullopt,
                    .count = note.remark->count,
                    .more = note.remark->more};
  return evidence;
}

// The verdict's own lines, and then one line for each kind of complaint.
void cite_job(const JobCase& job, const JobVerdict& verdict, Incident& incident) {
  std::set<const Glyph*> cited;
  for (const Note* note : verdict.evidence) {
    if (incident.evidence.size() >= kMaxEvidence) return;
    const Process process = job.layout.process_of(*note);
    const bool is_suspects =
        (process.rank && process.rank == incident.rank) || verdict.basis == Basis::kProgram;
    const bool is_victims = note->is_complaint() && !is_suspects && verdict.basis != Basis::kSymptoms &&
                            !incident.evidence.empty();
    incident.evidence.push_back(
        cite(*note, job.layout, is_victims ? Evidence::Kind::kVictim : Evidence::Kind::kFault));
    if (note->is_complaint()) cited.insert(&note->glyph());
  }
  for (const Note* note : job.complaints) {
    if (cited.size() < kMaxVictimLines && cited.insert(&note->glyph()).second)
      incident.evidence.push_back(cite(*note, job.layout, Evidence::Kind::kVictim));
  }
}

void add_sorted(std::vector<std::string>& names, const std::vector<std::string>& more) {
  std::set<std::string> all(names.begin(), names.end());
  all.insert(more.begin(), more.end());
  names.assign(all.begin(), all.end());
}

// Each host's story in the job follows what its own logs told.
void add_signatures(const JobCase& job, Incident& incident) {
  std::map<std::string, std::vector<std::string>> of_host;
  for (const Signature& signature : incident.signatures) {
    for (const auto& host : signature.hosts) of_host[host] = signature.glyphs;
  }
  for (const Note* note : job.failure.notes) {
    const std::string host = note->is_trouble() && !note->is_stop() && !note->is_announcement()
                                 ? job.layout.process_of(*note).host
                                 : "";
    if (host.empty()) continue;
    auto& glyphs = of_host[host];
    if (std::ranges::find(glyphs, note->glyph().name) == glyphs.end()) glyphs.push_back(note->glyph().name);
  }
  std::map<std::vector<std::string>, std::vector<std::string>> by_story;
  for (const auto& [host, glyphs] : of_host) by_story[glyphs].push_back(host);
  incident.signatures.clear();
  std::vector<std::string> all;
  for (const auto& [glyphs, hosts] : by_story) {
    incident.signatures.push_back({glyphs, hosts});
    all.insert(all.end(), hosts.begin(), hosts.end());
  }
  add_sorted(incident.affected, all);
  std::ranges::stable_sort(incident.signatures, std::greater(), [&](const Signature& signature) {
    return std::pair(std::ranges::binary_search(signature.hosts, incident.host), signature.hosts.size());
  });
}

std::string name_of(const JobFailure& failure) {
  return failure.job.empty() ? "the job" : "job " + failure.job;
}

std::string_view fate_of(const JobFailure& failure, const JobVerdict& verdict) {
  if (verdict.basis == Basis::kStopped) return "was stopped";
  if (failure.resumed) return "failed, was restarted, and trained on";
  const Note& lead = *verdict.evidence.front();
  if (!lead.text("left").empty()) return "stalled";
  const bool is_fatal =
      failure.has_ended || lead.glyph().severity == Severity::kFatal || !lead.text("place").empty();
  return is_fatal || verdict.basis != Basis::kOwnError ? "failed"
                                                       : "logged an error, and no sound step after it";
}

// torchrun's summary is the first thing that people read, and on most nodes it names a victim.
std::string misleading_summary(const JobCase& job, const Incident& incident) {
  const auto blames_a_victim = [&](const Note* note) {
    if (!note->is("job.exit") || !note->id("local_rank") || note->id("summary")) return false;
    const Process process = job.layout.process_of(*note);
    return process.rank && process.rank != incident.rank && job.is_victim(process);
  };
  const auto found = std::ranges::find_if(job.notes, blames_a_victim);
  if (found == job.notes.end()) return {};
  return fmt::format(" The launcher names {} only because it ended first there.",
                     describe({job.layout.process_of(**found)}));
}

FailedJob failed_job(const JobCase& job, const JobVerdict& verdict, const Incident& incident) {
  FailedJob failed{.id = job.failure.job, .hosts = {job.layout.hosts().begin(), job.layout.hosts().end()}};
  std::vector<Process> victims;
  auto ranks = job.victim_ranks();
  for (const Process& suspect : verdict.suspects) {
    if (suspect.rank) ranks.erase(*suspect.rank);
  }
  // An error that names a kind of hardware may be its printer's own.
  const Note& lead = *verdict.evidence.front();
  const auto printer = job.layout.process_of(lead).rank;
  if (printer && verdict.basis == Basis::kSymptoms && verdict.category != Category::kUnknown)
    ranks.erase(*printer);
  for (const auto rank : ranks) {
    const std::string host = job.layout.host_of_rank(rank);
    if (rank == incident.rank) continue;
    failed.victim_ranks.push_back(rank);
    victims.push_back({host, rank});
  }
  const bool timed_out =
      std::ranges::any_of(job.complaints, [](const Note* note) { return note->waited() > Duration(0); });
  if (victims.empty()) {
    failed.effect = sentence(name_of(job.failure) + (job.failure.resumed ? " was interrupted" : " stopped"));
  } else {
    failed.effect = sentence(fmt::format(
        "{} {}", describe(victims), timed_out ? "timed out waiting for others" : "lost contact with others"));
    if (incident.rank || !incident.host.empty()) failed.effect += misleading_summary(job, incident);
  }

  return failed;
}

}  // namespace

Incident make_job_incident(const JobCase& job, const JobVerdict& verdict) {
  const Note& lead = *verdict.evidence.front();
  const bool has_own_time = verdict.basis == Basis::kOwnError && lead.time();
  Incident incident{
      .category = verdict.category,
      .hardware = verdict.hardware,
      .confidence = verdict.confidence,
      .start =
          has_own_time ? std::min(*lead.time(), job.failure.onset.value_or(Time::max())) : job.failure.onset,
      .end = job.failure.end,
      .glyph = verdict.glyph->name,
      .what = sentence(fmt::format("{} {}", name_of(job.failure), fate_of(job.failure, verdict))),
      .cause = sentence(verdict.finding),
      .action = verdict.action,
      .undetermined = verdict.undetermined,
      .host = verdict.host,
      .rank = verdict.rank};
  incident.injected =
      job.failure.announcement != nullptr && !job.failure.announcement->text("injected").empty();
  if (!incident.end) incident.end = incident.start;
  if (const auto place = lead.text("place");
      !place.empty() && verdict.basis == Basis::kOwnError && job.failure.announcement == nullptr)
    incident.cause += fmt::format(" Raised at {}.", place);
  if (verdict.rank && verdict.hardware.value_or(true))
    incident.component = job.layout.gpu_of_rank(*verdict.rank);
  if (verdict.rank && verdict.host.empty()) {
    incident.undetermined.push_back(
        fmt::format("Which host ran rank {}. NCCL_DEBUG=INFO prints that, and so does srun --label with the "
                    "job's node list.",
                    *verdict.rank));
  }
  if (!verdict.host.empty() && verdict.host == lead.stream->host && lead.stream->host_is_a_guess)
    incident.undetermined.push_back(
        fmt::format("Whether {} is a host: only the path of the file says so.", verdict.host));
  incident.jobs.push_back(failed_job(job, verdict, incident));
  cite_job(job, verdict, incident);
  add_signatures(job, incident);
  return incident;
}

void add_job(const JobCase& job, const JobVerdict& verdict, const HostFault& fault, Incident& incident) {
  const bool is_of_one_host =
      incident.affected.size() + incident.silent.size() <= 1 || !incident.host.empty();
  if (is_of_one_host && (fault.host.empty() || fault.host != incident.host)) {
    incident.host = fault.host.empty() ? verdict.host : fault.host;
    const std::string& summary = fault.episode->glyph->summary;
    incident.what =
        sentence(incident.host.empty() ? summary : fmt::format("on {}, {}", incident.host, summary));
    incident.affected.clear();
    incident.signatures.clear();
  }
  if (is_of_one_host && incident.jobs.empty()) {
    const bool is_there = verdict.host.empty() ? verdict.rank.has_value() : verdict.host == incident.host;
    incident.rank = fault.rank ? fault.rank : is_there ? verdict.rank : std::nullopt;
  }
  // Two layers that fail together are more than either says alone.
  const bool is_confirmed =
      fault.is_sure && (verdict.category == incident.category
                            ? verdict.hardware.value_or(incident.category == Category::kFabric)
                            : incident.category == Category::kGpuOffBus);
  if (!incident.hardware && is_confirmed) {
    incident.hardware = true;
    std::erase(incident.undetermined, kWhetherHardware);
  }
  if (fault.is_sure && incident.category != Category::kUnknown && incident.hardware)
    incident.confidence = Confidence::kHigh;
  if (!fault.is_sure && !job.layout.hosts().contains(fault.host) && !fault.host.empty()) {
    incident.confidence = std::min(incident.confidence, Confidence::kMedium);
    incident.undetermined.push_back(
        fmt::format("Whether {} ran on {}: only the time ties them. sacct -j JOB -o NodeList would say.",
                    name_of(job.failure), fault.host));
  }
  if (fault.zone) {
    incident.undetermined.push_back(fmt::format(
        "The job's time zone: its stamps were taken to be {} off the host's. Give --timezone to be sure.",
        format_duration(*fault.zone)));
  }
  incident.jobs.push_back(failed_job(job, verdict, incident));
  if (incident.jobs.size() == 1) {
    incident.what +=
        fmt::format(" That {} {}{}.", job.failure.resumed ? "interrupted" : "ended", name_of(job.failure),
                    incident.rank ? fmt::format(", through rank {}", *incident.rank) : "");
  }
  cite_job(job, verdict, incident);
  if (is_of_one_host) add_signatures(job, incident);
}

void absorb(const Incident& echo, Incident& incident) {
  add_sorted(incident.affected, echo.affected);
  for (const Evidence& evidence : echo.evidence) {
    if (incident.evidence.size() < kMaxEvidence) incident.evidence.push_back(evidence);
  }
}

}  // namespace backstay
