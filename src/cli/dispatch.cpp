#include "cli/dispatch.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "base/unicode.h"
#include "catalog/spelling.h"
#include "cli/next_step.h"
#include "cli/parse.h"
#include "cli/usage.h"

namespace backstay {
namespace {

constexpr int kBadUsageOrInput = 2;

// What the leading words name, and the words after those.
struct Invocation {
  const Command* command = nullptr;
  std::span<const std::string> rest;
  std::string path = "backstay";
  bool after_help = false;  // as in "backstay help node list"
};

int refuse(std::string_view message, const Console& console) {
  console.err(fmt::format("backstay: {}\n", printable(message)));
  return kBadUsageOrInput;
}

const Command* verb_named(const Command& command, std::string_view name) {
  const auto found = std::ranges::find(command.verbs, name, &Command::name);
  return found == command.verbs.end() ? nullptr : &*found;
}

// A verb one level down, a flag without its dashes, or a slip of the finger.
std::vector<std::string> verbs_meant(const Command& command, const std::string& word) {
  std::vector<std::string> meant;
  std::vector<std::string_view> known;
  for (const Command& verb : command.verbs) {
    known.push_back(verb.name);
    if (verb_named(verb, word) != nullptr) meant.push_back(fmt::format("{} {}", verb.name, word));
  }
  if (std::ranges::count(command.options, "--" + word, &Option::name) > 0) meant.push_back("--" + word);
  return meant.empty() ? near_spellings(word, known, 1) : meant;
}

Error unknown_verb(const Invocation& call, const std::string& word) {
  const auto meant = verbs_meant(*call.command, word);
  const std::string hint = meant.empty() ? "" : "; did you mean \"" + join(meant, "\" or \"") + "\"?";
  return {pointing_to_help(fmt::format("unknown command \"{}\"{}", word, hint), call.path)};
}

Result<Invocation> invocation_of(const Command& program, std::span<const std::string> words) {
  Invocation call{.command = &program, .rest = words};
  for (const std::string& word : words) {
    if (call.command->verbs.empty() || word.starts_with('-')) break;
    if (const Command* verb = verb_named(*call.command, word)) {
      call.command = verb;
      call.path += ' ' + word;
    } else if (word == "help") {
      call.after_help = true;
    } else {
      return fail(unknown_verb(call, word));
    }
    call.rest = call.rest.subspan(1);
  }
  return call;
}

bool asks_for_help(const Invocation& call) {
  return call.after_help || std::any_of(call.rest.begin(), std::ranges::find(call.rest, "--"),
                                        [](const auto& word) { return word == "--help" || word == "-h"; });
}

std::string usage_error(const Invocation& call, const Error& error) {
  for (const std::string& word : call.rest) {
    if (verb_named(*call.command, word) == nullptr) continue;
    const std::string path = fmt::format("{} {}", call.path, word);
    return pointing_to_help(fmt::format("put options after '{}'", path), path);
  }
  return pointing_to_help(error.message, call.path);
}

int run_unparsed(const Invocation& call, const Console& console) {
  std::vector<std::string> words(call.rest.begin(), call.rest.end());
  if (call.after_help) words = {"--help"};
  const auto status = call.command->run_unparsed(words, console);
  return status ? *status : refuse(status.error().message, console);
}

int run_parsed(const Invocation& call, std::string_view version, const Console& console) {
  const Command& command = *call.command;
  const auto arguments = parse_arguments(command, call.rest);
  if (!arguments) return refuse(usage_error(call, arguments.error()), console);
  if (arguments->has("--version")) {
    console.out(fmt::format("backstay {}\n", version));
    return 0;
  }
  if (command.run == nullptr) {
    console.err(help_text(call.path, command, console.err_terminal.columns));
    return kBadUsageOrInput;
  }
  const auto status = command.run(*arguments, console);
  if (status) return *status;
  return refuse(with_next_step(status.error().message, call.path, command, *arguments), console);
}

}  // namespace

int dispatch(const std::vector<Command>& commands, const std::vector<std::string>& words,
             std::string_view version, const Console& console) {
  const Command program = program_of(commands);
  const auto call = invocation_of(program, words);
  if (!call) return refuse(call.error().message, console);
  if (call->command->run_unparsed != nullptr) return run_unparsed(*call, console);
  if (!asks_for_help(*call)) return run_parsed(*call, version, console);
  console.out(help_text(call->path, *call->command, console.out_terminal.columns));
  return 0;
}

}  // namespace backstay
