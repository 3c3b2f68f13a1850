#include "health/subjects.h"
#include "reference/markdown.h"
#include "reference/reference.h"

namespace backstay::reference {
namespace {

std::string check_table(const health::Subject& subject) {
  std::vector<Row> rows;
  rows.reserve(subject.checks.size());
  for (const health::Check& check : subject.checks)
    rows.push_back({code(check.name), prose(check.summary), check.settles ? "yes" : ""});
  return table({"Check", "Passes if", "Settles"}, rows);
}

std::string limit_table() {
  std::vector<Row> rows;
  for (const health::Limit& limit : health::all_limits())
    rows.push_back({code(limit.name), fmt::format("{}", limit.value), prose(limit.help)});
  return table({"Key", "Default", "Meaning"}, rows);
}

}  // namespace

std::string checks_page() {
  std::string text = page_head("Checks and their limits",
                               "What [`check`](../check.md) and [the agent](../agent.md) judge. A check that "
                               "*settles* gives its subject some minutes to come up after a boot.");
  for (const health::Subject& subject : health::all_subjects()) {
    if (!subject.checks.empty()) text += fmt::format("\n## {}\n{}", subject.name, check_table(subject));
  }
  return text +
         "\n## Limits\n\nThe keys under `limits` in [the configuration](../check.md#configuration).\n" +
         limit_table();
}

}  // namespace backstay::reference
