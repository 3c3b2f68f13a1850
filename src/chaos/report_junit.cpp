#include <algorithm>

#include "base/seconds.h"
#include "base/text.h"
#include "chaos/report.h"
#include "chaos/report_words.h"

namespace backstay::chaos {
namespace {

struct JunitCase {
  std::string name;
  std::string_view element;  // "failure", "error" or "skipped"; empty for a pass
  std::string message;
  Duration time{};
};

// XML also forbids two characters that HTML bears.
std::string xml_escaped(std::string_view text) {
  return replace_all(replace_all(Html(text).markup(), "\xEF\xBF\xBE", "?"), "\xEF\xBF\xBF", "?");
}

JunitCase verdict_case(const Outcome& outcome) {
  constexpr std::array<std::string_view, 4> kElements{"", "failure", "error", "error"};
  return {"verdict", kElements.at(static_cast<std::size_t>(outcome.verdict)), report_headline(outcome),
          outcome.timeline.finished - outcome.timeline.started};
}

// "alerted", "alerted 2". CI follows a case by its name, so nothing in it may differ from run to run.
std::string junit_link_name(const std::vector<LinkResult>& links, const LinkResult& link) {
  const auto number = std::ranges::count(links.data(), &link + 1, link.link, &LinkResult::link);
  return number == 1 ? std::string(link_name(link.link)) : fmt::format("{} {}", link_name(link.link), number);
}

// A response proves nothing where the fault struck nothing, or was cut short.
JunitCase link_case(const Outcome& outcome, const LinkResult& link) {
  const bool is_judged = outcome.exit_status() < 2 && link.state != LinkResult::State::kUnknown;
  const std::string_view element = link.state == LinkResult::State::kMet ? "" : "failure";
  const std::string state(trim(fmt::format("{} {}", name_of_link_state(link.state), link_timing(link))));
  return {junit_link_name(outcome.links, link), is_judged ? element : "skipped",
          fmt::format("{}: {}{}{}", state, link.what, link.detail.empty() ? "" : "; ", link.detail),
          link.after.value_or(Duration())};
}

std::vector<JunitCase> junit_cases(const Outcome& outcome) {
  std::vector<JunitCase> cases{verdict_case(outcome)};
  for (const LinkResult& link : outcome.links) cases.push_back(link_case(outcome, link));
  if (const auto& left = outcome.timeline.fault.left_behind; !left.empty())
    cases.push_back({"undo", "error", "left behind: " + join(left, "; ")});
  return cases;
}

std::string junit_totals(const std::vector<JunitCase>& cases) {
  const auto count = [&](std::string_view element) {
    return std::ranges::count(cases, element, &JunitCase::element);
  };
  Duration time{};
  // The links' times lie within their verdict's.
  for (const JunitCase& one : cases) time += one.name == "verdict" ? one.time : Duration();
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", cases.size(),
                     count("failure"), count("error"), count("skipped"), in_seconds(time));
}

std::string testcase_element(std::string_view experiment, const JunitCase& one) {
  const std::string start = fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}")",
                                        xml_escaped(experiment), xml_escaped(one.name), in_seconds(one.time));
  if (one.element.empty()) return start + "/>\n";
  return fmt::format("{}><{} message=\"{}\"/></testcase>\n", start, one.element, xml_escaped(one.message));
}

std::string testsuite_element(std::string_view name, const std::vector<JunitCase>& cases,
                              std::string_view output) {
  std::string xml = fmt::format("  <testsuite name=\"{}\" {}>\n", xml_escaped(name), junit_totals(cases));
  for (const JunitCase& one : cases) xml += testcase_element(name, one);
  std::vector<std::string> lines;
  for (const auto line : split(output, '\n')) lines.push_back(xml_escaped(line));
  return fmt::format("{}    <system-out>{}</system-out>\n  </testsuite>\n", xml, join(lines, "\n"));
}

}  // namespace

std::string junit_report(std::string_view name, std::span<const Outcome> outcomes,
                         std::span<const Experiment> not_run) {
  std::vector<JunitCase> all;
  std::string suites;
  const auto add = [&](std::string_view experiment, const std::vector<JunitCase>& cases,
                       std::string_view output) {
    all.insert(all.end(), cases.begin(), cases.end());
    suites += testsuite_element(experiment, cases, output);
  };
  for (const Outcome& outcome : outcomes)
    add(outcome.experiment.name, junit_cases(outcome), outcome_text(outcome));
  for (const Experiment& experiment : not_run)
    add(experiment.name, {{"verdict", "error", "no verdict: the run stopped before there was one"}}, "");
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{}\" {}>\n{}</testsuites>\n",
      xml_escaped(name), junit_totals(all), suites);
}

}  // namespace backstay::chaos
