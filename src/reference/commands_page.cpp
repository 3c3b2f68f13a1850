#include "base/text.h"
#include "reference/markdown.h"
#include "reference/reference.h"
#include "reference/usage.h"

namespace backstay::reference {
namespace {

std::string option_table(const Command& command) {
  if (command.run_unparsed != nullptr)
    return fmt::format("\n{} See [its flags](../run.md#flags).\n", replace_all(kUnparsedNote, "'", "`"));
  std::vector<Row> rows;
  rows.reserve(command.options.size());
  for (const Option& option : command.options)
    rows.push_back({code(heading_of(option)) + (is_repeatable(option) ? " ..." : ""), prose(option.help)});
  return table({"Argument", "Meaning"}, rows);
}

std::string usage_section(const Usage& usage) {
  const Footer footer = footer_of(*usage.command);
  const std::string notes = footer.notes.empty() ? "" : fmt::format("\n```text\n{}```\n", footer.notes);
  return fmt::format("\n{} {}\n\n{}.\n\n{}\n{}\n```sh\n{}```\n{}", contains(usage.words, " ") ? "###" : "##",
                     usage.words, prose(usage.command->summary), code(synopsis(usage)),
                     option_table(*usage.command), footer.examples, notes);
}

}  // namespace

std::string commands_page(const std::vector<Command>& commands) {
  std::vector<Row> index;
  std::string sections;
  for (const Usage& usage : usages_of(commands)) {
    index.push_back({fmt::format("[`{}`](#{})", usage.words, replace_all(usage.words, " ", "-")),
                     prose(usage.command->summary)});
    sections += usage_section(usage);
  }
  return page_head("Commands and flags",
                   "Each command also takes `--help`. An argument marked ... may be given more than once. "
                   "[Output](../output.md) has the exit statuses.") +
         table({"Command", "Job"}, index) + sections;
}

}  // namespace backstay::reference
