#include "reference/usage.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace backstay::reference {
namespace {

bool is_required(const Option& option) {
  return option.count == Option::Count::kOne || option.count == Option::Count::kAtLeastOne;
}

std::string in_synopsis(const Option& option) {
  if (!is_positional(option))
    return is_required(option) ? fmt::format(" {} {}", option.name, option.value) : "";
  const std::string name = fmt::format("{}{}", option.name, is_repeatable(option) ? "..." : "");
  return is_required(option) ? " " + name : " [" + name + "]";
}

}  // namespace

Command root_of(const std::vector<Command>& commands) {
  return {.options = {{.name = "--version", .help = "Show the version"}}, .verbs = commands};
}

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
  const Command& command = *usage.command;
  std::string line = "backstay " + usage.words;
  if (command.run_unparsed != nullptr) return line + " [OPTIONS] SCRIPT [ARGUMENTS...]";
  if (command.run == nullptr) return line + " VERB";
  if (!std::ranges::all_of(command.options, is_positional)) line += " [OPTIONS]";
  for (const Option& option : command.options) line += in_synopsis(option);
  return line;
}

std::vector<std::string> example_lines(const Command& command) {
  std::vector<std::string> lines;
  for (std::string_view line : split(command.examples, '\n')) {
    if (line.starts_with("  ")) line.remove_prefix(2);
    if (!line.empty()) lines.emplace_back(line);
  }
  return lines;
}

bool is_positional(const Option& option) { return !option.name.starts_with('-'); }

bool is_repeatable(const Option& option) {
  return option.count == Option::Count::kAny || option.count == Option::Count::kAtLeastOne;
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

std::string heading_of(const Option& option) {
  return fmt::format("{}{}{}", join(spellings_of(option), ", "), option.value.empty() ? "" : " ",
                     option.value);
}

std::vector<std::string> spellings_of(const Option& option) {
  if (option.name == "--out") return {"-o", "--out"};
  return {std::string(option.name)};
}

std::vector<Option> flags_of(const Command& command) {
  std::vector<Option> flags = command.options;
  std::erase_if(flags, is_positional);
  flags.push_back({.name = "--help", .help = "Show the options and some examples"});
  return flags;
}

}  // namespace backstay::reference
