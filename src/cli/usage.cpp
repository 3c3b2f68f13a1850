#include "cli/usage.h"

#include <algorithm>

#include "base/text.h"
#include "view/page.h"

namespace backstay {
namespace {

using HelpRows = std::vector<std::pair<std::string, std::string>>;

std::string in_synopsis(const Option& option) {
  if (!is_positional(option))
    return is_required(option) ? fmt::format(" {} {}", option.name, option.value) : "";
  const std::string name = fmt::format("{}{}", option.name, is_repeatable(option) ? "..." : "");
  return is_required(option) ? " " + name : " [" + name + "]";
}

std::string hanging_text(std::string_view text, std::size_t indent, std::size_t columns) {
  constexpr std::size_t kNarrowest = 30;
  Page page(Terminal{.columns = std::max(columns, indent + kNarrowest) - indent});
  page.paragraph(text);
  return replace_all(trim_right(page.text()), "\n", "\n" + std::string(indent, ' '));
}

std::string help_section(std::string_view title, const HelpRows& rows, std::size_t columns) {
  if (rows.empty()) return "";
  std::size_t width = 0;
  for (const auto& row : rows) width = std::max(width, row.first.size());
  std::string text = fmt::format("\n{}:\n", title);
  for (const auto& [name, meaning] : rows)
    text += fmt::format("  {:<{}}  {}\n", name, width, hanging_text(meaning, width + 4, columns));
  return text;
}

}  // namespace

Command program_of(const std::vector<Command>& commands) {
  return {.name = "backstay",
          .summary = "backstay keeps GPU training clusters training",
          .options = {{.name = "--version", .help = "Show the version"}},
          .examples =
              "  backstay demo\n"
              "  backstay diagnose slurm-1234.out\n"
              "  sudo backstay check\n\n"
              "A DURATION has a unit: 90s, 5m, 12h, 30d. HOSTS is a list such as 'n[001-004],login1'.\n"
              "Results go to standard output, all else to standard "
              "error.\n"
              "Exit 0: done, or healthy; 1: a check or test found a fault; 2: bad usage or input, or cannot "
              "tell.\n"
              "diagnose exits 0 whatever it finds.",
          .verbs = commands};
}

bool is_positional(const Option& option) { return !option.name.starts_with('-'); }

bool is_repeatable(const Option& option) {
  return option.count == Option::Count::kAny || option.count == Option::Count::kAtLeastOne;
}

bool is_required(const Option& option) {
  return option.count == Option::Count::kOne || option.count == Option::Count::kAtLeastOne;
}

std::vector<std::string> spellings_of(const Option& option) {
  if (option.name == "--out") return {"-o", "--out"};
  return {std::string(option.name)};
}

std::string heading_of(const Option& option) {
  return fmt::format("{}{}{}", join(spellings_of(option), ", "), option.value.empty() ? "" : " ",
                     option.value);
}

std::string synopsis(std::string_view path, const Command& command) {
  std::string line(path);
  if (command.run_unparsed != nullptr) return line + " [OPTIONS] SCRIPT [ARGUMENTS...]";
  if (command.run == nullptr) return line + " COMMAND";
  if (!std::ranges::all_of(command.options, is_positional)) line += " [OPTIONS]";
  for (const Option& option : command.options) line += in_synopsis(option);
  return line;
}

std::string help_text(std::string_view path, const Command& command, std::size_t columns) {
  HelpRows verbs;
  HelpRows positionals;
  HelpRows flags;
  for (const Command& verb : command.verbs) verbs.emplace_back(verb.name, verb.summary);
  for (const Option& option : command.options) {
    if (is_positional(option)) {
      positionals.emplace_back(option.name, option.help);
    } else {
      flags.emplace_back(heading_of(option),
                         fmt::format("{}{}", option.help, is_repeatable(option) ? " [repeatable]" : ""));
    }
  }
  flags.emplace_back("-h, --help", verbs.empty() ? "Show this" : "Show this; after a command, its own help");
  std::string text = fmt::format("{}.\n\nUsage: {}\n", command.summary, synopsis(path, command));
  if (command.run != nullptr && !verbs.empty()) text += fmt::format("       {} COMMAND\n", path);
  return text + help_section("Commands", verbs, columns) + help_section("Arguments", positionals, columns) +
         help_section("Options", flags, columns) + fmt::format("\nExamples:\n{}\n", command.examples);
}

}  // namespace backstay
