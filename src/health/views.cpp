#include "health/views.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "formats/json_writer.h"
#include "health/subjects.h"

namespace backstay::health {
namespace {

using Group = std::vector<const Finding*>;

constexpr std::size_t kMostShownInGroup = 8;

Style style_of(Status status) {
  if (status == Status::kFailed) return Style::kAlarm;
  return status == Status::kHealthy ? Style::kGood : Style::kCaution;
}

std::string part_of(const Finding& finding) {
  return finding.gpu_index && !finding.component.starts_with("GPU ")
             ? fmt::format("GPU {} ({})", *finding.gpu_index, finding.component)
             : finding.component;
}

std::string reading_of(const Finding& finding) {
  return finding.limit.empty() ? finding.reading
                               : fmt::format("{}; limit: {}", finding.reading, finding.limit);
}

// In the report's order. Eight GPUs with one fault are told once.
template <typename Key>
std::vector<Group> grouped(const Report& report, Status status, Key key) {
  std::vector<Group> groups;
  for (const Finding& finding : report.checks) {
    if (finding.status != status) continue;
    auto group =
        std::ranges::find_if(groups, [&](const Group& g) { return key(*g.front()) == key(finding); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&finding);
  }
  return groups;
}

std::vector<Group> by_check(const Report& report, Status status) {
  return grouped(report, status, [](const Finding& finding) { return std::tie(finding.name); });
}

void write_headline(const Report& report, Page& page) {
  std::vector<std::string> counts;
  for (const Status status : {Status::kFailed, Status::kDegraded, Status::kUnknown, Status::kHealthy}) {
    const auto count = by_check(report, status).size();
    if (count > 0)
      counts.push_back(fmt::format("{} {}", counts.empty() ? counted(count, "check") : with_commas(count),
                                   status == Status::kHealthy ? "passed" : name_of(status)));
  }
  const bool only_jobs = report.status() != report.node_status() && report.node_status() == Status::kHealthy;
  page.paragraph(fmt::format("{}{}{}{} ({})", report.host, report.host.empty() ? "" : ": ",
                             name_of(report.status()), only_jobs ? ", by a job's settings alone" : "",
                             counts.empty() ? "no check applies here; --all says why" : join(counts, ", ")),
                 style_of(report.status()));
  if (!report.hardware.empty()) page.paragraph(report.hardware, Style::kFaint);
}

// A GPU that cannot be asked makes many checks unknown, all for one reason.
void write_heading(const Group& group, Page& page) {
  constexpr std::size_t kMostNames = 3;
  std::vector<std::string> names;
  for (const Finding* finding : group) {
    if (std::ranges::count(names, finding->name) == 0) names.push_back(finding->name);
  }
  const std::size_t more = names.size() - std::min(names.size(), kMostNames);
  names.resize(names.size() - more);
  const Finding& first = *group.front();
  page.blank_line();
  page.paragraph(
      fmt::format("{}{}: {}{}{}", join(names, ", "), more > 0 ? fmt::format(" and {} more", more) : "",
                  name_of(first.status), first.glyph.empty() ? "" : fmt::format(" ({})", first.glyph),
                  first.injected ? " [injected]" : ""),
      style_of(first.status));
}

void write_trouble(const Group& group, Page& page) {
  write_heading(group, page);
  std::set<std::string> told;
  for (const Finding* finding : group) {
    const std::string part = part_of(*finding);
    const std::string what = fmt::format("{}{}{}{}", part, part.empty() ? "" : ": ", finding->detail,
                                         finding->detail.ends_with('"') ? "" : ".");
    if (!told.insert(what).second || told.size() > kMostShownInGroup) continue;
    page.field("What", what);
    if (!finding->reading.empty()) page.field("Reading", reading_of(*finding));
  }
  if (told.size() > kMostShownInGroup)
    page.field("", fmt::format("and {} more; --all lists them.", told.size() - kMostShownInGroup));
  if (!group.front()->action.empty()) page.field("Next", group.front()->action);
}

std::string_view noun_for(const Finding& finding) {
  if (finding.gpu_index) return "GPU";
  return finding.name.starts_with("ib.") ? "port" : "part";
}

void write_healthy(const Report& report, Page& page) {
  std::vector<std::vector<std::string>> rows{{"Passed", "Of", "Found"}};
  for (const Group& group : by_check(report, Status::kHealthy)) {
    // One with a glyph has something to tell, such as an Xid that a program caused.
    const auto telling = std::ranges::find_if(group, [](const Finding* one) { return !one->glyph.empty(); });
    const Finding& shown = telling == group.end() ? *group.front() : **telling;
    const bool alike =
        std::ranges::all_of(group, [&](const Finding* one) { return one->detail == shown.detail; });
    rows.push_back({shown.name, group.size() == 1 ? shown.component : counted(group.size(), noun_for(shown)),
                    alike || contains(shown.detail, shown.component)
                        ? shown.detail
                        : fmt::format("{}: {}", part_of(shown), shown.detail)});
  }
  if (rows.size() == 1) return;
  page.blank_line();
  page.table(rows);
}

// A subject of which nothing ran is named once, as "gpu.*".
void write_skipped(const Report& report, Page& page) {
  const auto ran = [&](std::string_view start) {
    return std::ranges::any_of(report.checks, [&](const Finding& finding) {
      return finding.status != Status::kSkipped && (finding.name + '.').starts_with(std::string(start) + '.');
    });
  };
  std::vector<std::string> names;
  for (const Group& group : by_check(report, Status::kSkipped)) {
    const std::string& name = group.front()->name;
    const std::string subject = name.substr(0, name.find('.'));
    const std::string shown = ran(subject) ? name : subject + ".*";
    if (!ran(name) && std::ranges::count(names, shown) == 0) names.push_back(shown);
  }
  if (names.empty()) return;
  page.blank_line();
  page.paragraph(fmt::format("Skipped (--all says why): {}", join(names, ", ")), Style::kFaint);
}

void write_every_finding(const Report& report, Page& page) {
  std::vector<std::vector<std::string>> rows{{"Check", "Of", "Status", "Found"}};
  for (const Finding& finding : report.checks) {
    std::string found = finding.detail;
    if (!finding.reading.empty()) found += fmt::format(" [{}]", reading_of(finding));
    rows.push_back({finding.name, part_of(finding), std::string(name_of(finding.status)), std::move(found)});
  }
  page.blank_line();
  page.table(rows);
}

}  // namespace

void write_report(const Report& report, bool every_finding, Page& page) {
  write_headline(report, page);
  const auto fault = [](const Finding& finding) {
    const bool by_reason = finding.status == Status::kUnknown && !finding.action.empty();
    return std::tuple(by_reason ? std::string_view() : finding.name, std::string_view(finding.glyph),
                      std::string_view(finding.action), finding.injected);
  };
  for (const Status status : {Status::kFailed, Status::kDegraded, Status::kUnknown}) {
    for (const Group& group : grouped(report, status, fault)) write_trouble(group, page);
  }
  // What was skipped for want of a right or a program is worth knowing before "healthy" is believed.
  for (const Group& group : grouped(report, Status::kSkipped, fault)) {
    if (!group.front()->action.empty()) write_trouble(group, page);
  }
  if (every_finding) return write_every_finding(report, page);
  write_healthy(report, page);
  write_skipped(report, page);
}

void write_check_list(Page& page) {
  std::vector<std::vector<std::string>> rows{{"Check", "Passes if"}};
  for (const Subject& subject : all_subjects()) {
    for (const Check& check : subject.checks)
      rows.push_back({std::string(check.name), std::string(check.summary)});
  }
  page.table(rows);
  page.blank_line();
  rows = {{"Limit", "Default", "Meaning"}};
  for (const Limit& limit : all_limits())
    rows.push_back({std::string(limit.name), fmt::format("{}", limit.value), std::string(limit.help)});
  page.table(rows);
}

std::string check_list_json() {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.check-list/1").key("checks").begin_array();
  for (const Subject& subject : all_subjects()) {
    for (const Check& check : subject.checks)
      json.begin_object().key("name").string(check.name).key("summary").string(check.summary).end_object();
  }
  json.end_array().key("limits").begin_array();
  for (const Limit& limit : all_limits()) {
    json.begin_object().key("name").string(limit.name).key("default").number(limit.value);
    json.key("help").string(limit.help).end_object();
  }
  return json.end_array().end_object().finish();
}

}  // namespace backstay::health
