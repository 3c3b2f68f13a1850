#include "base/text.h"
#include "chaos/listing.h"
#include "reference/markdown.h"
#include "reference/reference.h"

namespace backstay::reference {
namespace {

std::string parameter_table(const chaos::FaultKind& kind) {
  std::vector<Row> rows;
  for (const chaos::Parameter& parameter : kind.parameters) {
    const Row plain = chaos::parameter_row(parameter);
    rows.push_back(
        {code(plain.at(0)), replace_all(plain.at(1), "|", ", "), prose(plain.at(2)), prose(plain.at(3))});
  }
  return table({"Parameter", "Type or choices", "Default", "Meaning"}, rows);
}

std::string fault_section(const chaos::FaultKind& kind) {
  std::string text = fmt::format("\n## {}\n\n{}.", kind.name, prose(kind.summary));
  if (kind.needs_workload) text += " It needs `fault.workload`.";
  if (kind.loads_gpus) text += " It needs `safety.max_temperature` and `safety.max_power`.";
  if (!kind.caveat.empty()) text += "\n\n" + prose(kind.caveat);
  return text + "\n" + parameter_table(kind);
}

}  // namespace

std::string faults_page() {
  std::vector<Row> index;
  std::string sections;
  for (const chaos::FaultKind& kind : chaos::all_kinds()) {
    index.push_back({fmt::format("[`{}`](#{})", kind.name, replace_all(kind.name, ".", "")),
                     std::string(chaos::nature_name(kind.nature)), prose(kind.summary)});
    sections += fault_section(kind);
  }
  return page_head("Faults and their parameters",
                   "What [an experiment](../chaos-experiments.md) can inject. The system really suffers a "
                   "*physical* fault; only those who read a report of a *synthetic* one see it. "
                   "`backstay chaos list` says which of them a machine can do.") +
         table({"Kind", "Nature", "Does"}, index) + sections;
}

}  // namespace backstay::reference
