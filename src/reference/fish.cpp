#include "base/text.h"
#include "reference/reference.h"
#include "reference/usage.h"

namespace backstay::reference {
namespace {

constexpr std::string_view kFishConditions = R"(
# Whether these words, and no further verb, begin the line.
function __backstay_in
    set -l named
    for word in (commandline -opc)[2..-1]
        contains -- (string join ' ' -- $named $word) $__backstay_usages; or break
        set -a named $word
    end
    test "$named" = "$argv"
end

# Whether they are all that it has so far.
function __backstay_after
    set -l words (commandline -opc)[2..-1]
    test "$words" = "$argv"
end

complete -c backstay -f
)";

std::string fish_quoted(std::string_view text) {
  return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string fish_flag(const Option& flag) {
  std::string text;
  for (const std::string& spelling : spellings_of(flag))
    text += spelling.starts_with("--") ? " -l " + spelling.substr(2) : " -s " + spelling.substr(1);
  if (!flag.value.empty()) text += takes_path(flag) ? " -rF" : " -x";
  return text + " -d " + fish_quoted(flag.help);
}

std::string fish_rules(const Usage& usage) {
  std::string text;
  for (const Command& verb : usage.command->verbs) {
    text += fmt::format("complete -c backstay -n '__backstay_after {}' -a {} -d {}\n", usage.words, verb.name,
                        fish_quoted(verb.summary));
  }
  const std::string start = fmt::format("complete -c backstay -n '__backstay_in {}'", usage.words);
  for (const Option& flag : flags_of(*usage.command)) text += start + fish_flag(flag) + "\n";
  return takes_paths(*usage.command) ? text + start + " -F\n" : text;
}

}  // namespace

std::string fish_completion(const std::vector<Command>& commands) {
  const Command root = program_of(commands);
  std::string names = "set -g __backstay_usages";
  std::string rules = fish_rules({"", &root});
  for (const Usage& usage : usages_of(commands)) {
    names += " " + fish_quoted(usage.words);
    rules += fish_rules(usage);
  }
  return names + "\n" + std::string(kFishConditions) + rules;
}

}  // namespace backstay::reference
