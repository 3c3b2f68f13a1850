#include <algorithm>

#include "base/text.h"
#include "health/ib_checks.h"
#include "health/ib_history.h"
#include "health/ib_keys.h"
#include "health/ib_outages.h"
#include "health/injected.h"
#include "health/nccl_settings.h"

namespace backstay::health::ib {
namespace {

using Bound = Outage::Bound;
using nccl::format_length;

// Where retries never run out, a job only hangs instead; NCCL's default then says what is long.
Duration budget_of(const nccl::Settings& settings) {
  return nccl::Budget::of(settings).length().value_or(*nccl::Budget::by_default(settings.version).length());
}

// What the site states holds. Else that of the running jobs, but any user can set theirs to next to nothing,
// and must not take a node out by that.
Duration retry_budget(const Case& evidence) {
  if (evidence.config.limit(kRetryBudget) > 0) return evidence.config.time(kRetryBudget);
  const auto all = nccl::all_settings(evidence);
  const Duration of_node = budget_of(all.front());
  if (all.size() == 1 || evidence.config.nccl.contains(std::string(nccl::kTimeout))) return of_node;
  Duration shortest = Duration::max();
  for (std::size_t i = 1; i < all.size(); ++i) shortest = std::min(shortest, budget_of(all[i]));
  return std::max(shortest, std::min(of_node, *nccl::Budget::by_default(nccl::Version{2, 14}).length()));
}

Duration proven_length(const Outage& outage) {
  return outage.bound == Bound::kExact || outage.bound == Bound::kAtLeast ? outage.length : Duration(0);
}

std::string length_of(const Outage& outage) {
  if (outage.bound == Bound::kUnder) return "under " + format_length(outage.length);
  if (outage.bound == Bound::kExact) return format_length(outage.length);
  return proven_length(outage) > Duration(0) ? "at least " + format_length(outage.length) : "an unknown time";
}

Finding of_outages(const std::vector<Outage>& outages, Duration budget, const Config& config) {
  std::uint64_t flaps = 0;
  for (const Outage& outage : outages) flaps += outage.flaps;
  const Outage longest = std::ranges::max(outages, {}, [](const Outage& outage) {
    return std::pair(proven_length(outage), outage.bound != Bound::kNone);
  });
  const Duration length = proven_length(longest);
  const std::string times = flaps <= 1 ? "once, for" : fmt::format("{} times, at the longest for", flaps);
  Finding finding{.status = Status::kHealthy,
                  .detail = fmt::format("the link went down {} {}", times, length_of(longest)),
                  .reading = length_of(longest),
                  .limit = format_length(budget),
                  .glyph = "ib.port_lost"};
  if (length >= budget) {
    finding.status = Status::kFailed;
    finding.detail += fmt::format(", and NCCL gives up after {}", finding.limit);
    finding.glyph = "ib.long_outage";
    return finding;
  }
  finding.detail += fmt::format("; NCCL retries for {}", finding.limit);
  const bool is_near = std::chrono::duration<double>(length) / budget * 100 >= config.limit(kNearBudget);
  const bool is_often = static_cast<double>(flaps) > config.limit(kMostFlaps);
  if (!is_near && !is_often) return finding;
  finding.status = Status::kDegraded;
  finding.glyph = "ib.link_flap";
  if (!is_near) {
    finding.reading = counted(flaps, "outage");
    finding.limit =
        fmt::format("{:g} in {}", config.limit(kMostFlaps), format_duration(config.time(kOutageWindow)));
  }
  return finding;
}

// It is injected if the other outages alone would be no fault. One that outlasts its undo is real.
Finding of_link(const std::string& link, std::vector<Outage> outages, Duration budget, const Case& evidence) {
  Finding finding = of_outages(outages, budget, evidence.config);
  finding.component = link;
  finding.name = "ib.outage";
  const Injections injections(evidence.readings);
  const auto explained = std::erase_if(outages, [&](const Outage& outage) {
    return injections.explain(finding, outage.start) && injections.explain(finding, outage.end);
  });
  finding.injected =
      explained > 0 && (outages.empty() || !is_fault(of_outages(outages, budget, evidence.config).status));
  return finding;
}

Finding of_steady_port(const Reading& port, const Case& evidence, Duration budget) {
  if (!evidence.readings.live && evidence.readings.earlier(port) == nullptr)
    return {.status = Status::kSkipped, .detail = "one reading shows no outages"};
  return {.status = Status::kHealthy, .detail = "no outage was seen", .limit = format_length(budget)};
}

}  // namespace

Findings judge_outages(const Case& evidence) {
  const auto ports = ports_of(evidence);
  auto outages = recent_outages(evidence, ports);
  const Duration budget = retry_budget(evidence);
  Findings findings;
  for (const Port& port : ports) {
    const auto own = outages.extract(port.reading->id);
    if (own.empty() && !port.works()) continue;
    Finding finding = own.empty() ? of_steady_port(*port.reading, evidence, budget)
                                  : of_link(own.key(), own.mapped(), budget, evidence);
    if (port.role != Role::kCompute) finding.status = std::min(finding.status, Status::kDegraded);
    finding.component = port.reading->id;
    findings.push_back(std::move(finding));
  }
  for (const auto& [link, logged] : outages) {
    Finding& finding = findings.emplace_back(of_link(link, logged, budget, evidence));
    if (finding.status != Status::kHealthy || logged.back().bound != Bound::kNone) continue;
    finding.status = Status::kUnknown;
    finding.detail = "the link went down, and the log does not say that it came back";
    finding.action = "Look at the port with ibstat.";
  }
  return or_skipped(std::move(findings), evidence, "no port is active");
}

}  // namespace backstay::health::ib
