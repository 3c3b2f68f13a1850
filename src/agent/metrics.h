#pragma once

#include <string>
#include <vector>

#include "net/prometheus_page.h"
#include "records/readings.h"
#include "records/report.h"

namespace backstay::health {

// The agent's /metrics page.
std::string metrics_page(const Readings& readings, const Report& report);
// All that the page can hold, in its order.
std::vector<MetricHead> all_metrics();

}  // namespace backstay::health
