#include "health/judge.h"

#include <algorithm>
#include <map>

#include "base/pci.h"
#include "base/text.h"
#include "base/words.h"
#include "catalog/spelling.h"
#include "gpu/keys.h"
#include "health/injected.h"
#include "health/subjects.h"

namespace backstay::health {
namespace {

// How long ago the node, or its driver, started.
std::optional<Duration> age_of_start(const Readings& readings) {
  auto age = readings.uptime;
  for (const Reading* source : readings.all(gpu::kSourceKind)) {
    const auto arrived = source->when(gpu::kReadySince);
    if (arrived && source->id == "nvml")
      age = std::min(age.value_or(Duration::max()), readings.time - *arrived);
  }
  return age;
}

void excuse_if_settling(const Case& evidence, Finding& finding) {
  if (!is_fault(finding.status) || !finding.may_pass || !is_settling(evidence)) return;
  finding.status = Status::kUnknown;
  finding.detail += ", but the node or its driver has only just started";
  const Duration left = evidence.config.time(kSettleTime) - *age_of_start(evidence.readings);
  finding.action = fmt::format("Check again in {}.", format_duration(left));
}

void name_gpu(const Readings& readings, Finding& finding) {
  const Reading* found = readings.find(gpu::kKind, finding.component);
  if (found == nullptr) found = readings.find(gpu::kDcgmKind, finding.component);
  if (found == nullptr) return;
  finding.gpu_index = found->count(gpu::kIndex);
  finding.gpu_uuid = found->text(gpu::kUuid);
}

bool is_named(const Finding& finding, std::string_view name) {
  if (name == finding.component || name == finding.gpu_uuid) return true;
  if (finding.gpu_index) {
    const auto number = lower(name).starts_with("gpu") ? trim(name.substr(3)) : name;
    if (parse_u64(number) == finding.gpu_index) return true;
  }
  if (finding.component.starts_with(std::string(name) + '/') && !name.starts_with('/')) return true;
  const auto wanted = parse_pci_address(name);
  const auto address = parse_pci_address(finding.component);
  return wanted && address && same_device(*wanted, *address);
}

void settle_action(const Catalog& catalog, Finding& finding) {
  const Glyph* glyph = catalog.find(finding.glyph);
  if (finding.action.empty() && is_fault(finding.status) && glyph != nullptr) finding.action = glyph->action;
  // The catalogue speaks to someone whose job has already died.
  if (finding.status == Status::kDegraded && finding.action.starts_with("Drain "))
    finding.action = "Once the running job has finished, d" + finding.action.substr(1);
}

Findings run_check(const Check& check, const Case& evidence) {
  Findings findings = check.judge(evidence);
  if (findings.empty()) findings.push_back({.status = Status::kSkipped, .detail = "does not apply"});
  for (Finding& finding : findings) {
    if (finding.name.empty()) finding.name = check.name;
    name_gpu(evidence.readings, finding);
    apply_config(evidence.config, finding);
    if (check.settles) excuse_if_settling(evidence, finding);
    settle_action(evidence.catalog, finding);
    if (is_fault(finding.status)) mark_if_injected(evidence, finding);
  }
  return findings;
}

void add_stuck_sensors(const Subject& subject, const Readings& readings, Findings& findings) {
  for (const Reading* stuck : readings.all(kStuckKind)) {
    if (std::ranges::count(subject.sensors, stuck->id, &SensorSpec::name) == 0 &&
        std::ranges::count(subject.also_needs, stuck->id) == 0)
      continue;
    findings.push_back({.status = Status::kUnknown,
                        .component = stuck->id,
                        .detail = std::string(stuck->text(kStuckWhy)),
                        .action = "Look for a driver or a file system that does not answer.",
                        .name = fmt::format("{}.reading", subject.name)});
  }
}

std::string hardware_in(const Readings& readings) {
  auto gpus = readings.all(gpu::kKind);
  if (gpus.empty()) gpus = readings.all(gpu::kDcgmKind);
  std::map<std::string_view, std::size_t> models;
  for (const Reading* one : gpus) ++models[one->has(gpu::kModel) ? one->text(gpu::kModel) : "GPU"];
  std::vector<std::string> parts;
  parts.reserve(models.size() + 1);
  for (const auto& [model, count] : models) parts.push_back(fmt::format("{} x {}", count, model));
  if (const auto ports = readings.all("port").size(); ports > 0) parts.push_back(counted(ports, "RDMA port"));
  return join(parts, ", ");
}

}  // namespace

bool Selection::wants(std::string_view check) const {
  return (only.empty() || starts_with_any(check, only)) && !starts_with_any(check, skip);
}

bool Selection::wants_any_of(const Subject& subject) const {
  return std::ranges::any_of(subject.checks, [&](const Check& check) { return wants(check.name); });
}

Selection Selection::without(const std::vector<std::string>& more) const {
  Selection fewer = *this;
  fewer.skip.insert(fewer.skip.end(), more.begin(), more.end());
  return fewer;
}

bool is_check_name(std::string_view name) {
  return std::ranges::any_of(all_subjects(), [&](const Subject& subject) {
    return std::ranges::count(subject.checks, name, &Check::name) > 0;
  });
}

Result<void> vet_check_name(std::string_view start) {
  std::vector<std::string_view> names;
  for (const Subject& subject : all_subjects()) {
    if (!contains(start, ".")) names.push_back(subject.name);
    for (const Check& check : subject.checks) {
      if (!start.empty() && check.name.starts_with(start)) return {};
      if (contains(start, ".")) names.push_back(check.name);
    }
  }
  return fail("no check's name starts with \"{}\"{}", start, spelling_hint(start, names));
}

bool is_settling(const Case& evidence) {
  const auto age = age_of_start(evidence.readings);
  return age && *age < evidence.config.time(kSettleTime);
}

void apply_config(const Config& config, Finding& finding) {
  if (finding.status == Status::kSkipped) return;
  auto action = config.actions.find(finding.glyph);
  if (action == config.actions.end() && is_fault(finding.status)) action = config.actions.find(finding.name);
  const bool has_action = action != config.actions.end() && finding.status != Status::kUnknown;
  if (std::ranges::any_of(config.ignore, [&](const std::string& name) { return is_named(finding, name); }) ||
      (has_action && action->second == Response::kIgnore)) {
    finding.status = Status::kSkipped;
    finding.ignored = true;
    finding.action.clear();
    finding.detail = "ignored by the configuration: " + finding.detail;
  } else if (has_action) {
    finding.status = action->second == Response::kFail ? Status::kFailed : Status::kDegraded;
    finding.of_job = false;
    finding.is_timed = finding.is_timed && action->second != Response::kFail;
  }
}

Report judge(const Case& evidence, const Selection& selection) {
  const Readings& readings = evidence.readings;
  const Selection wanted = selection.without(evidence.config.skip);
  Report report{.host = readings.host, .time = readings.time, .hardware = hardware_in(readings)};
  for (const Subject& subject : all_subjects()) {
    if (!wanted.wants_any_of(subject)) continue;
    add_stuck_sensors(subject, readings, report.checks);
    for (const Check& check : subject.checks) {
      if (wanted.wants(check.name))
        std::ranges::move(run_check(check, evidence), back_inserter(report.checks));
    }
  }
  return report;
}

}  // namespace backstay::health
