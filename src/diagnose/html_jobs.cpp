#include "base/text.h"
#include "diagnose/html_parts.h"

namespace backstay {
namespace {

constexpr std::size_t kMostJobs = 20;

Html box(std::string_view tone, Mark mark, std::string_view title, const Html& content) {
  return Tag("div", fmt::format("link {}", tone))(Tag("p", "kind")(mark_icon(mark), title), content);
}

Html cause_box(const Incident& incident, const Diagnosis& diagnosis) {
  const auto hosts = hosts_at_fault(incident);
  const bool is_settled = incident.category != Category::kUnknown;
  Html who = hosts.empty() ? Html() : hosts_in_brief(hosts, 60);
  if (incident.rank) who += fmt::format("{}rank {}", who.empty() ? "" : ", ", *incident.rank);
  if (who.empty() && !is_settled)
    return box("caution", Mark::kOther, "cause", Tag("p", "who")("Not in these logs"));
  Html content = Tag("p", "who")(who.empty() ? "No one host or rank" : who);
  if (!incident.glyph.empty())
    content +=
        Tag("p")(code(incident.glyph), " ", Tag("span", "faint")(meaning_of(incident.glyph, diagnosis)));
  return box("alarm", Mark::kFailed, is_settled ? "cause" : "first to fail", content);
}

Html victims_box(const FailedJob& job) {
  const std::size_t ranks = job.victim_ranks.size();
  Html content = Tag("p", "who")(job.id.empty() ? Html("The job") : Tag("span")("Job ", code(job.id)),
                                 ranks == 0 ? "" : ", " + counted(ranks, "victim rank"));
  if (!job.effect.empty()) content += Tag("p")(abridged(job.effect, kMaxTextBytes));
  if (!job.hosts.empty()) content += Tag("p", "faint")("It ran on ", hosts_in_brief(job.hosts, 200));
  return box("calm", Mark::kVictim, "victim", content);
}

}  // namespace

Html jobs_of(const Incident& incident, const Diagnosis& diagnosis) {
  if (incident.jobs.empty()) return {};
  Html victims;
  for (const FailedJob& job : at_most(incident.jobs, kMostJobs)) victims += victims_box(job);
  Html content =
      Tag("div", "chain")(cause_box(incident, diagnosis), Tag("div", "arrow").set("aria-hidden", "true")("→"),
                          Tag("div", "stack")(victims));
  return content += and_more(kMostJobs, incident.jobs.size(), "job");
}

}  // namespace backstay
