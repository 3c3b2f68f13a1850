#include "agent/verdict_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "base/text.h"

namespace backstay::health {
namespace {

bool has_verdict(const std::vector<Finding>& faults, const Finding& fault) {
  return std::ranges::any_of(faults, [&](const Finding& other) {
    return other.name == fault.name && other.component == fault.component && other.status == fault.status &&
           other.glyph == fault.glyph && other.injected == fault.injected;
  });
}

std::string check_and_component(const Finding& fault) {
  return std::string(trim(fault.name + ' ' + fault.component));
}

}  // namespace

VerdictLog::Change VerdictLog::tell_faults(const std::vector<Finding>& before,
                                           const std::vector<Finding>& now) const {
  Change change;
  for (const Finding& fault : before) {
    if (has_verdict(now, fault)) continue;
    log_(fmt::format("no longer {}: {}", name_of(fault.status), check_and_component(fault)));
    if (!fault.is_timed) change.has_gone = true;
  }
  for (const Finding& fault : now) {
    if (has_verdict(before, fault)) continue;
    log_(fmt::format("{}{}: {}: {}", name_of(fault.status), fault.injected ? " (injected)" : "",
                     check_and_component(fault), fault.detail));
    if (!fault.is_timed) change.has_come = true;
  }
  return change;
}

void VerdictLog::tell_status(const Report& report) {
  const Status status = report.node_status();
  if ((status == Status::kUnknown && is_starting()) || status == std::exchange(told_, status)) return;
  log_(fmt::format("the node's status is {}{}", name_of(status),
                   status == Status::kUnknown ? ": " + report.headline() : ""));
}

}  // namespace backstay::health
