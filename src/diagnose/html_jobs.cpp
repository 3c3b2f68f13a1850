#include <set>

#include "base/text.h"
#include "diagnose/html_parts.h"

namespace backstay {
namespace {

constexpr std::size_t kMostJobs = 20;
constexpr std::size_t kMostRanges = 24;

// "0-3, 5, 8-9"
std::string rank_ranges(const std::set<std::uint32_t>& ranks) {
  std::vector<std::string> ranges;
  for (auto rank = ranks.begin(); rank != ranks.end();) {
    if (ranges.size() == kMostRanges) return join(ranges, ", ") + ", …";
    const std::uint32_t first = *rank;
    std::uint32_t last = first;
    for (++rank; rank != ranks.end() && *rank == last + 1; ++rank) last = *rank;
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}–{}", first, last));
  }
  return join(ranges, ", ");
}

Html box(std::string_view tone, Mark mark, std::string_view title, const Html& content) {
  return Tag("div", fmt::format("link {}", tone))(Tag("p", "kind")(mark_icon(mark), title), content);
}

Html cause_box(const Incident& incident) {
  Html who = incident.host.empty() ? Html() : code(incident.host);
  if (incident.rank) who += fmt::format("{}rank {}", who.empty() ? "" : ", ", *incident.rank);
  const bool is_named = !who.empty();
  if (!is_named)
    who = incident.affected.size() > 1 ? counted(incident.affected.size(), "host") : "No one host or rank";
  const bool is_settled = incident.category != Category::kUnknown;
  Html content = Tag("p", "who")(who);
  if (!incident.glyph.empty()) content += Tag("p")(code(incident.glyph));
  return box("alarm", Mark::kFailed, is_settled || !is_named ? "cause" : "first to fail", content);
}

Html victims_box(const FailedJob& job) {
  const std::set<std::uint32_t> ranks(job.victim_ranks.begin(), job.victim_ranks.end());
  Html content = Tag("p", "who")(job.id.empty() ? Html("The job") : Tag("span")("Job ", code(job.id)),
                                 ranks.empty() ? "" : ", " + counted(ranks.size(), "victim rank"));
  if (!job.effect.empty()) content += Tag("p")(abridged(job.effect, kMaxTextBytes));
  if (!ranks.empty()) {
    content += faint(fmt::format("{} {} only reported the failure.", ranks.size() == 1 ? "Rank" : "Ranks",
                                 rank_ranges(ranks)));
  }
  if (!job.hosts.empty()) content += Tag("p", "faint")("It ran on ", hosts_in_brief(job.hosts, 200));
  return box("calm", Mark::kVictim, "victim", content);
}

}  // namespace

Html jobs_of(const Incident& incident) {
  if (incident.jobs.empty()) return {};
  Html victims;
  for (const FailedJob& job : at_most(incident.jobs, kMostJobs)) victims += victims_box(job);
  Html content = Tag("div", "chain")(cause_box(incident), Tag("div", "arrow").set("aria-hidden", "true")("→"),
                                     Tag("div", "stack")(victims));
  return content += and_more(kMostJobs, incident.jobs.size(), "job");
}

}  // namespace backstay
