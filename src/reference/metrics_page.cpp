#include "agent/metrics.h"
#include "reference/markdown.h"
#include "reference/reference.h"

namespace backstay::reference {

std::string metrics_page() {
  std::vector<Row> rows;
  for (const auto& [name, help] : health::all_metrics())
    rows.push_back({code(name), name.ends_with("_total") ? "counter" : "gauge", prose(help)});
  return page_head("The agent's metrics",
                   "[Metrics and alerts](../metrics.md#metrics) has their labels. "
                   "[The controller](../controller-metrics.md), [a job](../run-metrics.md) and "
                   "[a replicator](../replication.md#metrics) serve their own.") +
         table({"Metric", "Type", "Meaning"}, rows);
}

}  // namespace backstay::reference
