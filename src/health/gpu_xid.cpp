#include "health/gpu_xid.h"

#include <algorithm>
#include <map>

#include "health/gpu_each.h"
#include "health/injected.h"
#include "health/kernel_keys.h"
#include "health/kernel_limits.h"
#include "health/xid_policy.h"

namespace backstay::health::gpu {
namespace {

using enum Status;

// NVML tells only of what happens while it is watched, and the kernel log has the rest.
bool is_watched(const Readings& readings, const Reading& gpu) {
  return gpu.has(kXid) || readings.find(kSourceKind, gpu.kind == kKind ? "nvml" : "dcgm") != nullptr;
}

bool is_in_kernel_log(const Readings& readings, std::string_view component, std::string_view code) {
  return std::ranges::any_of(readings.all(kernel::kEventKind), [&](const Reading* event) {
    return event->text(kernel::kComponent) == component && event->text(kernel::kCode) == code;
  });
}

bool is_only_from_dcgm(const Readings& readings, const Reading& xid, std::string_view component) {
  return xid.text(kSource) == "dcgm" &&
         readings.find(kXidKind, fmt::format("nvml {} {}", component, xid.text(kXid))) == nullptr;
}

// dcgm-exporter shows its last Xid for ever, so it may be from before a repair.
void doubt_if_undated(const Case& evidence, const Reading& xid, Finding& finding) {
  if (xid.has(kLast) || !is_fault(finding.status)) return;
  finding.detail += ", at a time that dcgm-exporter does not give";
  const Glyph* glyph = evidence.catalog.find(finding.glyph);
  if (evidence.readings.since) {
    finding.status = kUnknown;
  } else if (glyph == nullptr || glyph->severity != Severity::kFatal) {
    finding.status = kDegraded;
  }
}

Finding judge_one(const Case& evidence, const Reading& xid, const XidVerdict& verdict) {
  const Readings& readings = evidence.readings;
  const std::string code = fmt::format("Xid {}", xid.text(kXid));
  Finding finding{.status = verdict.status,
                  .component = component_of(readings, xid.text(kGpu)),
                  .detail = fmt::format("{}: {}", code, verdict.meaning),
                  .reading = code,
                  .limit = "no serious Xid",
                  .glyph = verdict.glyph,
                  .action = verdict.action};
  if (verdict.needs_text && is_in_kernel_log(readings, finding.component, code)) {
    finding.status = kHealthy;
    finding.detail += "; kernel.xid judges its text";
  } else if (verdict.needs_text && is_fault(verdict.status) && is_awaited(readings, "kernel")) {
    finding.status = kUnknown;
    finding.detail += "; the kernel log, which has its text, has not been read";
    finding.action.clear();
  } else if (verdict.status == kHealthy) {
    finding.detail += ", which is no fault of the node by itself";
  }
  if (is_only_from_dcgm(readings, xid, finding.component)) finding.detail += " (seen only by DCGM)";
  doubt_if_undated(evidence, xid, finding);
  return finding;
}

// Links log errors while they and their switches come up.
bool is_noise_of_boot(const Case& evidence, Time last, const XidVerdict& verdict) {
  const Readings& readings = evidence.readings;
  return readings.uptime && verdict.glyph.starts_with("nvlink.") &&
         last < readings.time - *readings.uptime + evidence.config.time(kernel::kQuietTime);
}

bool has_lapsed(const Case& evidence, const Reading& xid, const XidVerdict& verdict) {
  const auto last = xid.when(kLast);
  if (!last) return false;
  return last < evidence.readings.since || is_noise_of_boot(evidence, *last, verdict) ||
         (verdict.status != kFailed &&
          evidence.readings.time - *last > evidence.config.time(kernel::kEventAge));
}

// One real Xid makes the GPU's finding real, whichever is shown.
void add_xid(const Case& evidence, const Reading& xid, Finding finding, Findings& findings) {
  finding.name = "gpu.xid";
  finding.injected = Injections(evidence.readings).explain(finding, xid.when(kLast).value_or(xid.time));
  const auto known = std::ranges::find(findings, finding.component, &Finding::component);
  const auto is_real = [](const Finding& one) { return is_fault(one.status) && !one.injected; };
  if (known != findings.end() && (is_real(*known) || is_real(finding)))
    known->injected = finding.injected = false;
  keep_worst(findings, std::move(finding));
}

}  // namespace

Findings judge_xids(const Case& evidence) {
  const Readings& readings = evidence.readings;
  Findings findings;
  std::map<std::uint64_t, XidVerdict> verdicts;
  for (const Reading* xid : readings.all(kXidKind)) {
    const auto number = xid->count(kXid).value_or(0);
    if (!verdicts.contains(number)) verdicts.emplace(number, judge_xid(evidence.catalog, number));
    const XidVerdict& verdict = verdicts.at(number);
    if (!has_lapsed(evidence, *xid, verdict))
      add_xid(evidence, *xid, judge_one(evidence, *xid, verdict), findings);
  }
  for (const Key kind : {kKind, kDcgmKind}) {
    for (const Reading* gpu : readings.all(kind)) {
      Finding finding{.status = kSkipped, .detail = "the capture does not record Xids"};
      if (is_watched(readings, *gpu)) finding = {.status = kHealthy, .detail = "no Xid was reported"};
      if (gpu->flag(kLost) == true) finding = {.status = kUnknown, .detail = "the GPU is lost"};
      finding.component = kind == kKind ? gpu->id : component_of(readings, gpu->id);
      keep_worst(findings, std::move(finding));
    }
  }
  if (findings.empty()) return {{.status = kSkipped, .detail = "no GPU was read"}};
  return findings;
}

}  // namespace backstay::health::gpu
