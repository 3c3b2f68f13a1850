#include "agent/metrics.h"

#include "agent/metrics_table.h"
#include "base/seconds.h"

namespace backstay::health {
namespace {

std::optional<double> level_of(Status status) {
  if (status == Status::kSkipped) return std::nullopt;
  return static_cast<int>(status) - static_cast<int>(Status::kHealthy);
}

void add_node(PrometheusPage& page, const Readings& readings, const Report& report) {
  page.start("backstay_node_status", "The node's verdict: 0 healthy, 1 unknown, 2 degraded, 3 failed.");
  page.add({}, level_of(report.node_status()));
  page.start("backstay_node_info", "The node's name, as its scheduler knows it.");
  page.add(MetricLabels().with("host", report.host), 1);
  page.start("backstay_node_uptime_seconds", "Time since the boot.");
  if (readings.uptime) page.add({}, in_seconds(*readings.uptime));
  page.start("backstay_last_reading_timestamp_seconds", "When the node was last read and judged.");
  page.add({}, in_seconds(readings.time.time_since_epoch()));
}

void add_checks(PrometheusPage& page, const Report& report) {
  page.start("backstay_check_status", "Each check's verdict: 0 healthy, 1 unknown, 2 degraded, 3 failed.");
  // The worst go first, so that they are kept where there are too many or two have the same labels.
  for (const Status status : {Status::kFailed, Status::kDegraded, Status::kUnknown, Status::kHealthy}) {
    for (const Finding& finding : report.checks) {
      if (finding.status != status) continue;
      page.add(MetricLabels()
                   .with("check", finding.name)
                   .with("component", finding.component)
                   .with("gpu", finding.gpu_index ? std::to_string(*finding.gpu_index) : "")
                   .with("glyph", is_fault(status) ? finding.glyph : "")
                   .with("subject", finding.of_job ? "job" : "node"),
               level_of(status));
    }
  }
}

PrometheusPage page_of(const Readings& readings, const Report& report) {
  PrometheusPage page;
  add_node(page, readings, report);
  add_checks(page, report);
  add_gpu_metrics(page, readings);
  add_port_metrics(page, readings);
  add_host_metrics(page, readings);
  page.start("backstay_dropped_series", "Series left off this page because one metric had too many.");
  page.add({}, page.dropped());
  return page;
}

}  // namespace

std::string metrics_page(const Readings& readings, const Report& report) {
  return page_of(readings, report).finish();
}

std::vector<MetricHead> all_metrics() { return page_of({}, {}).started(); }

}  // namespace backstay::health
