#include "chaos/verdict.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/verdict_steady.h"

namespace backstay::chaos {
namespace {

using LinkState = LinkResult::State;

constexpr const char* kEndedEarly = "the run ended before this could be told";

void judge_sighting(LinkResult& link, const Sighting& sighting, Time start) {
  const Time deadline = link.within ? start + *link.within : start;
  link.detail = sighting.detail;
  if (sighting.at) link.after = *sighting.at - start;
  if (sighting.at && (!link.within || *sighting.at <= deadline)) {
    link.state = LinkState::kMet;
  } else if (sighting.absent_at >= deadline || (sighting.at && sighting.trouble.empty())) {
    link.state = sighting.at ? LinkState::kLate : LinkState::kMissed;
  } else {
    link.detail = sighting.trouble.empty() ? kEndedEarly : sighting.trouble;
  }
}

std::string last_reading_words(const Timeline& timeline) {
  if (timeline.readings.empty()) return "";
  const MeasureReading& last = timeline.readings.back();
  return last.value ? "the measure was last " + number_text(*last.value) : "no reading: " + last.why;
}

void judge_comeback(LinkResult& link, const Experiment& experiment, const Timeline& timeline, Time start) {
  const Comeback comeback = comeback_in(experiment, timeline);
  const Time deadline = start + link.within.value_or(Duration());
  const bool is_in_time = comeback.since && *comeback.since <= deadline;
  if (comeback.is_confirmed && comeback.since) link.after = *comeback.since - start;
  if (comeback.is_confirmed && is_in_time) {
    link.state = LinkState::kMet;
    if (!comeback.has_dipped && comeback.trouble.empty()) link.detail = "it never left the steady state";
  } else if (!comeback.trouble.empty() && comeback.last_unsteady < deadline) {
    link.detail = comeback.trouble;
  } else if (comeback.is_confirmed) {
    link.state = LinkState::kLate;
  } else if (!is_in_time && timeline.readings.back().at >= deadline) {
    link.state = LinkState::kMissed;
    link.detail = last_reading_words(timeline);
  } else {
    const bool is_blind = is_silence_blind(experiment.steady_state) && !comeback.has_dipped;
    link.detail =
        is_blind ? "a run log cannot tell an unharmed job from one that hangs unnoticed" : kEndedEarly;
  }
}

std::vector<LinkResult> links_of(const Experiment& experiment, const Timeline& timeline, Time start) {
  std::vector<LinkResult> links;
  for (std::size_t i = 0; i < experiment.expect.size(); ++i) {
    const Expectation& expected = experiment.expect[i];
    std::string what = expectation_text(expected);
    // So that it reads the same in every run.
    if (!experiment.work.empty()) what = replace_all(what, experiment.work, "${work}");
    links.push_back({.link = expected.link, .what = std::move(what), .within = expected.within});
    expected.by == Expectation::By::kSteadyState
        ? judge_comeback(links.back(), experiment, timeline, start)
        : judge_sighting(links.back(), timeline.sightings.at(i), start);
  }
  const PlacementRule& rule = experiment.placement;
  if (rule.wants == PlacementRule::Wants::kNothing) return links;
  links.push_back({.link = Link::kPlacement, .what = placement_text(experiment)});
  if (rule.wants == PlacementRule::Wants::kAvoidance) links.back().within = rule.within;
  judge_sighting(links.back(), timeline.placement, start);
  return links;
}

std::string miss_words(const LinkResult& link) {
  const std::string limit = link.within ? span_text(*link.within) : "";
  if (link.after)
    return fmt::format("the link \"{}\" took {}, and its limit is {}", link_name(link.link),
                       span_text(*link.after), limit);
  return fmt::format("the link \"{}\" was missed: expected {}that {}{}{}", link_name(link.link),
                     link.within ? fmt::format("within {} ", limit) : "", link.what,
                     link.detail.empty() ? "" : "; ", link.detail);
}

// Why the links do not count, if they do not.
std::optional<std::pair<Outcome::Verdict, std::string>> flaw_of_run(const Timeline& timeline) {
  using enum Outcome::Verdict;
  const FaultStatus& fault = timeline.fault;
  if (!timeline.abort.empty()) return {{kAborted, timeline.abort}};
  if (!timeline.injected) return {{kInconclusive, "nothing was injected: " + timeline.refusal}};
  using End = FaultStatus::End;
  if (fault.end == End::kLimit || fault.end == End::kLease || fault.end == End::kLost)
    return {{kAborted, fault.why}};
  if (fault.end == End::kFailed) return {{kInconclusive, "the fault itself failed: " + fault.why}};
  if (!fault.hits) return {{kInconclusive, "what the fault hit could not be counted"}};
  if (fault.hits->count == 0)
    return {{kInconclusive, fmt::format("the fault hit nothing: 0 {}", fault.hits->of)}};
  return std::nullopt;
}

void judge_chain(Outcome& outcome) {
  const auto& links = outcome.links;
  const auto broken = std::ranges::find_if(links, [](const LinkResult& link) {
    return link.state == LinkState::kLate || link.state == LinkState::kMissed;
  });
  const auto unknown = std::ranges::find(links, LinkState::kUnknown, &LinkResult::state);
  if (broken != links.end()) {
    outcome.verdict = Outcome::Verdict::kFailed;
    outcome.failed_link = broken->link;
    outcome.reason = miss_words(*broken);
    if (unknown < broken)
      outcome.reason += fmt::format("; and before that, cannot tell whether {}", unknown->what);
  } else if (unknown != links.end()) {
    outcome.reason = fmt::format("cannot tell whether {}: {}", unknown->what, unknown->detail);
  } else {
    outcome.verdict = Outcome::Verdict::kPassed;
    outcome.reason = "every response came in time";
    if (outcome.impact.harm > Impact::Harm::kNone && !outcome.impact.time_to_recover)
      outcome.reason += ", but the job was not seen to recover";
  }
}

bool went_unnoticed(const Outcome& outcome) {
  if (outcome.impact.harm != Impact::Harm::kDegraded && outcome.impact.harm != Impact::Harm::kStopped)
    return false;
  return std::ranges::none_of(outcome.links, [](const LinkResult& link) {
    return link.link <= Link::kAlerted && link.state != LinkState::kMissed;
  });
}

void judge_leftovers(Outcome& outcome) {
  const auto& left = outcome.timeline.fault.left_behind;
  if (left.empty()) return;
  if (outcome.verdict == Outcome::Verdict::kPassed) outcome.verdict = Outcome::Verdict::kInconclusive;
  outcome.reason += "; but the undo is incomplete: " + join(left, "; ");
}

}  // namespace

Outcome judge_experiment(Experiment experiment, Timeline timeline) {
  Outcome outcome;
  if (timeline.injected) {
    outcome.links = links_of(experiment, timeline, *timeline.injected);
    outcome.impact = impact_of(experiment, timeline);
  }
  if (auto flaw = flaw_of_run(timeline)) {
    std::tie(outcome.verdict, outcome.reason) = std::move(*flaw);
  } else {
    judge_chain(outcome);
    if (went_unnoticed(outcome)) outcome.blind_spot = blind_spot_of(experiment, timeline, outcome.impact);
  }
  outcome.experiment = std::move(experiment);
  outcome.timeline = std::move(timeline);
  judge_leftovers(outcome);
  return outcome;
}

}  // namespace backstay::chaos
