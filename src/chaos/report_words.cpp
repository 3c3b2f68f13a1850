#include "chaos/report_words.h"

#include "base/text.h"

namespace backstay::chaos {
namespace {

std::string fault_sentence(const Outcome& outcome, const FaultKind* kind) {
  const Fault& fault = outcome.experiment.fault;
  const Timeline& timeline = outcome.timeline;
  std::string text = fault.kind;
  if (kind != nullptr) text += fmt::format(" ({})", nature_name(kind->nature));
  text += ", aimed at " + target_text(fault);
  if (!timeline.injected) return text + "; it was not injected.";
  if (!timeline.undone || !timeline.fault.left_behind.empty()) return text + '.';
  return fmt::format("{}; it ended after {}.", text, span_text(*timeline.undone - *timeline.injected));
}

ReportFact hits_fact(const std::optional<Hits>& hits) {
  if (!hits) return {"Hits", "They could not be counted.", Style::kCaution};
  return {"Hits",
          std::string(trim(fmt::format("{}: {}. {}", hits->of, with_commas(hits->count), hits->detail))),
          hits->count == 0 ? Style::kCaution : Style::kPlain};
}

std::string worst_sentence(const Impact& impact) {
  if (!impact.worst) return "";
  const std::string depth =
      impact.depth ? fmt::format(", {:.0f}% from the baseline", 100 * *impact.depth) : "";
  return fmt::format(" At its worst the measure was {}{}.", number_text(*impact.worst), depth);
}

std::string stop_words(const Impact& impact) {
  const Duration degraded = impact.length - impact.stopped;
  return fmt::format("Failure: the job stopped for {}{}", span_text(impact.stopped),
                     degraded > Duration() ? ", and was degraded for " + span_text(degraded) : "");
}

std::string dip_sentences(std::string_view start, const Impact& impact) {
  std::string text = fmt::format("{}.{}", start, worst_sentence(impact));
  if (impact.lost) text += fmt::format(" That cost {} of work.", span_text(*impact.lost));
  if (!impact.time_to_recover) return text + " It had not recovered when the run ended.";
  text += fmt::format(" It was within its bounds again {} after the fault began",
                      span_text(*impact.time_to_recover));
  return text + (impact.last ? fmt::format(", but ended at only {}.", number_text(*impact.last)) : ".");
}

ReportFact impact_fact(const Impact& impact) {
  switch (impact.harm) {
    case Impact::Harm::kNone:
      return {"Impact", "None: the job kept its steady state."};
    case Impact::Harm::kDegraded:
      return {"Impact",
              dip_sentences("Degradation: the job went on, off its baseline for " + span_text(impact.length),
                            impact)};
    case Impact::Harm::kStopped:
      return {"Impact", dip_sentences(stop_words(impact), impact)};
    case Impact::Harm::kUnknown:
      break;
  }
  return {"Impact", "Unknown: the measure was not read for long enough after the fault.", Style::kCaution};
}

void add_facts_of_injection(const Outcome& outcome, std::vector<ReportFact>& facts) {
  const Timeline& timeline = outcome.timeline;
  facts.push_back(hits_fact(timeline.fault.hits));
  facts.push_back(impact_fact(outcome.impact));
  if (const auto& heat = timeline.fault.heat)
    facts.push_back({"GPUs", fmt::format("At most {:.0f} °C and {:.0f} W.", heat->celsius, heat->watts)});
}

}  // namespace

Style style_of_verdict(Outcome::Verdict verdict) {
  constexpr std::array kStyles{Style::kGood, Style::kAlarm, Style::kCaution, Style::kAlarm};
  return kStyles.at(static_cast<std::size_t>(verdict));
}

Style style_of_link(LinkResult::State state) {
  constexpr std::array kStyles{Style::kGood, Style::kAlarm, Style::kAlarm, Style::kCaution};
  return kStyles.at(static_cast<std::size_t>(state));
}

std::string report_headline(const Outcome& outcome) {
  const std::string_view verb = outcome.verdict == Outcome::Verdict::kInconclusive ? "is "
                                : outcome.verdict == Outcome::Verdict::kAborted    ? "was "
                                                                                   : "";
  return fmt::format("{} {}{}{}{}", outcome.experiment.name, verb, name_of_verdict(outcome.verdict),
                     outcome.reason.empty() ? "" : ": ", outcome.reason);
}

std::vector<ReportFact> report_facts(const Outcome& outcome) {
  const Timeline& timeline = outcome.timeline;
  const FaultKind* kind = find_kind(outcome.experiment.fault.kind);
  std::vector<ReportFact> facts;
  facts.reserve(timeline.fault.left_behind.size());
  for (const std::string& left : timeline.fault.left_behind)
    facts.push_back({"NOT UNDONE", left, Style::kAlarm});
  if (!facts.empty())
    facts.push_back({"Next", "Run 'backstay chaos recover' where the fault was carried out.", Style::kAlarm});
  facts.push_back({"Fault", fault_sentence(outcome, kind)});
  if (timeline.injected) add_facts_of_injection(outcome, facts);
  if (timeline.baseline) {
    facts.push_back({"Baseline", fmt::format("{}, for {}.", number_text(*timeline.baseline),
                                             measure_text(outcome.experiment.steady_state.measure))});
  }
  if (const auto& notes = timeline.prepared.survey.notes; !notes.empty())
    facts.push_back({"Found", join(notes, " ")});
  if (kind != nullptr && !kind->caveat.empty()) facts.push_back({"Caveat", std::string(kind->caveat)});
  // By now the folder has gone, unless something was left.
  const std::string& work = outcome.experiment.work;
  if (work.empty() || !timeline.fault.left_behind.empty()) return facts;
  for (ReportFact& fact : facts) fact.text = replace_all(fact.text, work, "${work}");
  return facts;
}

std::string link_timing(const LinkResult& link) {
  const std::string limit = link.within ? span_text(*link.within) : "";
  if (link.after) {
    return fmt::format("after {}{}", span_text(*link.after), link.within ? " (limit " + limit + ")" : "");
  }
  return link.state == LinkResult::State::kMissed && link.within ? "for all of " + limit : "";
}

std::string report_footer(const Outcome& outcome) {
  const Experiment& experiment = outcome.experiment;
  const Timeline& timeline = outcome.timeline;
  return fmt::format(
      "Run {} of {} began at {}, and took {}.{}", experiment.id, experiment.file,
      format_time(std::chrono::floor<std::chrono::seconds>(timeline.started)),
      span_text(timeline.finished - timeline.started),
      experiment.is_drawn ? fmt::format(" --seed {} draws this target again.", experiment.seed) : "");
}

}  // namespace backstay::chaos
