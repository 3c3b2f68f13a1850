#include "reference/usage.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace backstay::reference {

std::vector<Usage> usages_of(const Command& command) {
  std::vector<Usage> usages{{std::string(command.name), &command}};
  for (const Command& verb : command.verbs)
    usages.push_back({fmt::format("{} {}", command.name, verb.name), &verb});
  return usages;
}

std::vector<Usage> usages_of(const std::vector<Command>& commands) {
  std::vector<Usage> usages;
  for (const Command& command : commands) std::ranges::move(usages_of(command), std::back_inserter(usages));
  return usages;
}

std::string synopsis(const Usage& usage) {
  return backstay::synopsis("backstay " + usage.words, *usage.command);
}

Footer footer_of(const Command& command) {
  const std::size_t end = command.examples.find("\n\n");
  Footer footer;
  for (const std::string_view line : split(command.examples.substr(0, end), '\n'))
    footer.examples += fmt::format("{}\n", line.substr(line.starts_with("  ") ? 2 : 0));
  if (end != std::string_view::npos) footer.notes = fmt::format("{}\n", trim(command.examples.substr(end)));
  return footer;
}

bool takes_path(const Option& option) {
  constexpr auto kPathWords = std::to_array<std::string_view>(
      {"DEST", "DIR", "FILE", "FOLDER", "PATH", "PROGRAM", "REPLICA", "SOURCE", "TABLE"});
  return std::ranges::count(kPathWords, is_positional(option) ? option.name : option.value) > 0;
}

bool takes_paths(const Command& command) {
  return command.run_unparsed != nullptr || std::ranges::any_of(command.options, [](const Option& option) {
           return is_positional(option) && takes_path(option);
         });
}

std::vector<Option> flags_of(const Command& command) {
  std::vector<Option> flags = command.options;
  std::erase_if(flags, is_positional);
  flags.push_back({.name = "--help", .help = "Show the options and some examples"});
  return flags;
}

}  // namespace backstay::reference
