#include "cli/dispatch.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/unicode.h"

namespace backstay {
namespace {

constexpr int kBadUsageOrInput = 2;

void add_option(CLI::App& app, const Option& option) {
  const std::string name(option.name);
  const std::string help(option.help);
  const bool positional = !name.starts_with('-');
  if (!positional && option.value.empty()) {
    app.add_flag(name)->description(help);
    return;
  }
  CLI::Option* added = app.add_option(name == "--out" ? "-o,--out" : name)
                           ->description(help)
                           ->type_name(std::string(option.value));
  if (option.count == Option::Count::kAny || option.count == Option::Count::kAtLeastOne) {
    added->take_all();
    if (positional) added->expected(1, CLI::detail::expected_max_vector_size)->allow_extra_args();
  }
  added->required(option.count == Option::Count::kOne || option.count == Option::Count::kAtLeastOne);
}

void add_command(CLI::App& app, const Command& command) {
  CLI::App* parser = app.add_subcommand(std::string(command.name), std::string(command.summary));
  parser->footer(fmt::format("Examples:\n{}", command.examples));
  for (const Option& option : command.options) add_option(*parser, option);
  for (const Command& verb : command.verbs) add_command(*parser, verb);
}

int refuse(std::string_view message, const Console& console) {
  console.err(fmt::format("backstay: {}\n", printable(message)));
  return kBadUsageOrInput;
}

int run(const Command& command, const CLI::App& app, const Console& console) {
  Arguments arguments;
  for (const Option& option : command.options) {
    const CLI::Option* parsed = app.get_option(std::string(option.name));
    if (parsed->count() > 0) arguments.given.emplace(option.name, parsed->results());
  }
  const auto status = command.run(arguments, console);
  return status ? *status : refuse(status.error().message, console);
}

// What the leading words name: a command, one of its verbs, or nothing.
struct Named {
  const Command* command = nullptr;
  CLI::App* parser = nullptr;
  std::string path = "backstay";
};

Result<Named> find_named(const std::vector<Command>& commands, const std::vector<std::string>& words,
                         CLI::App& app) {
  Named named{.parser = &app};
  for (const std::string& word : words) {
    const std::vector<Command>& choices = named.command == nullptr ? commands : named.command->verbs;
    if (choices.empty() || word.empty() || word.starts_with('-')) break;
    const auto found = std::ranges::find(choices, word, &Command::name);
    if (found == choices.end())
      return fail("unknown command \"{}\"; '{} --help' lists the commands", word, named.path);
    named = {&*found, named.parser->get_subcommand(word), fmt::format("{} {}", named.path, word)};
  }
  return named;
}

// Empty unless the parser met a verb after an option.
std::string late_verb_hint(const Named& named) {
  const auto late = named.parser->get_subcommands();
  return late.empty() ? "" : fmt::format("put options after '{} {}'", named.path, late.front()->get_name());
}

}  // namespace

int dispatch(const std::vector<Command>& commands, std::vector<std::string> words, std::string_view version,
             const Console& console) {
  CLI::App app("backstay keeps GPU training clusters training.", "backstay");
  app.set_version_flag("--version", fmt::format("backstay {}", version));
  app.require_subcommand(0, 1);
  for (const Command& command : commands) add_command(app, command);
  const auto named = find_named(commands, words, app);
  if (!named) return refuse(named.error().message, console);
  if (named->command != nullptr && named->command->run_unparsed != nullptr) {
    const auto status = named->command->run_unparsed({words.begin() + 1, words.end()}, console);
    return status ? *status : refuse(status.error().message, console);
  }
  try {
    std::ranges::reverse(words);  // CLI11 takes them from the back
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    console.out(app.help());
    return 0;
  } catch (const CLI::CallForVersion& request) {
    console.out(fmt::format("{}\n", request.what()));
    return 0;
  } catch (const CLI::ParseError& error) {
    if (const std::string hint = late_verb_hint(*named); !hint.empty() && named->command != nullptr)
      return refuse(hint, console);
    return refuse(fmt::format("{}; see '{} --help'", error.what(), named->path), console);
  }
  if (const std::string hint = late_verb_hint(*named); !hint.empty()) return refuse(hint, console);
  if (named->command != nullptr && named->command->run != nullptr)
    return run(*named->command, *named->parser, console);
  console.err(app.help());
  return kBadUsageOrInput;
}

}  // namespace backstay
