#include <cmath>

#include "base/text.h"
#include "chaos/experiment.h"

namespace backstay::chaos {
namespace {

std::string quoted_command(const std::vector<std::string>& command) {
  return fmt::format("`{}`", op_text(run_op(command)));
}

std::vector<std::string> bounds_words(const Bounds& bounds, std::string_view low, std::string_view high) {
  std::vector<std::string> parts;
  if (bounds.at_least) parts.push_back(fmt::format("{} {}", low, *bounds.at_least));
  if (bounds.at_most) parts.push_back(fmt::format("{} {}", high, *bounds.at_most));
  return parts;
}

std::string where_words(const Expectation& expected) {
  std::vector<std::string> parts;
  parts.reserve(expected.where.size());
  for (const auto& [name, value] : expected.where) parts.push_back(fmt::format("{}={}", name, value));
  return parts.empty() ? "" : " with " + join(parts, ", ");
}

std::string kubernetes_words(const Expectation& expected) {
  if (expected.cordoned) return "is cordoned";
  return expected.taint.empty() ? "has the condition " + expected.condition
                                : "has the taint " + expected.taint;
}

}  // namespace

std::string number_text(double value) {
  return std::abs(value) >= 1000 && std::abs(value) < 1e15 ? fmt::format("{:.0f}", value)
                                                           : fmt::format("{:.4g}", value);
}

std::string span_text(Duration duration) {
  const double seconds = std::chrono::duration<double>(duration).count();
  if (seconds >= 60) return format_duration(duration);
  return fmt::format("{}s",
                     seconds < 0.1 ? std::round(seconds * 1000) / 1000 : std::round(seconds * 10) / 10);
}

std::string measure_text(const Measure& measure) {
  if (measure.source == Measure::Source::kRunLog) return fmt::format("\"is training\" in {}", measure.text);
  const bool is_query = measure.source == Measure::Source::kPromql;
  return (measure.rate ? "the rate of " : "") +
         (is_query ? "`" + measure.text + "`" : quoted_command(measure.command));
}

std::string steady_text(const SteadyState& steady) {
  auto parts = bounds_words(steady.bounds, "at least", "at most");
  if (steady.within)
    parts.push_back(fmt::format("within {}% of its baseline", number_text(*steady.within * 100)));
  return fmt::format("{} is {} for {}", measure_text(steady.measure), join(parts, " and "),
                     span_text(steady.hold));
}

std::string expectation_text(const Expectation& expected) {
  using enum Expectation::By;
  const std::string& subject = expected.subject;
  const std::string states = lower(join(expected.states, " or "));
  const std::string bounds = join(bounds_words(expected.bounds, "at least", "at most"), " and ");
  const auto matching = [&](std::string_view lead) {
    return expected.matches.empty() ? "" : fmt::format("{} \"{}\"", lead, expected.matches);
  };
  switch (expected.by) {
    case kAlert:
      return fmt::format("the alert {} fires{}", subject, where_words(expected));
    case kPromql:
      return fmt::format("`{}` {}", subject, bounds.empty() ? "has a result" : "is " + bounds);
    case kCommand:
      return quoted_command(expected.command) + " succeeds" + matching(" and prints");
    case kLog:
      return expected.log + matching(" gets a line with");
    case kRunEvent:
      return fmt::format("the job logs the event \"{}\"{}", subject, where_words(expected));
    case kSlurmNode:
      return fmt::format("Slurm has {} in state {}{}", subject, states, matching(" for the reason"));
    case kSlurmJob:
      return fmt::format("Slurm has job {} in state {}", subject, states);
    case kKubernetesNode:
      return fmt::format("the Kubernetes node {} {}", subject, kubernetes_words(expected));
    case kSteadyState:
      break;
  }
  return "the steady state is back";
}

std::string abort_text(const AbortRule& rule) {
  return fmt::format("{} is {}{}", measure_text(rule.measure),
                     join(bounds_words(rule.safe, "below", "above"), " or "),
                     rule.lasting > Duration() ? " for " + span_text(rule.lasting) : "");
}

std::string placement_text(const Experiment& experiment) {
  using enum PlacementRule::Wants;
  if (experiment.placement.wants == kNothing) return "nothing need change for the next job";
  if (experiment.placement.wants == kSameness) return "the next job goes where it would have gone";
  return "the next job avoids " + experiment.fault.node;
}

std::string target_text(const Fault& fault) {
  const Workload& workload = fault.workload;
  if (!workload.is_given()) return fault.node;
  std::string job = "the job that it starts";
  if (!workload.command.empty()) job = fmt::format("the processes with \"{}\"", workload.command);
  if (!workload.pid_file.empty()) job = "the job of " + workload.pid_file;
  if (!workload.slurm_job.empty()) job = "Slurm job " + workload.slurm_job;
  if (!workload.pod.empty()) job = "pod " + workload.pod;
  return fmt::format("{}{} on {}", workload.rank ? fmt::format("rank {} of ", *workload.rank) : "", job,
                     fault.node);
}

}  // namespace backstay::chaos
