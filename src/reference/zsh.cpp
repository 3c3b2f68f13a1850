#include "base/text.h"
#include "reference/reference.h"
#include "reference/usage.h"

namespace backstay::reference {
namespace {

std::string zsh_quoted(std::string_view text) { return "'" + replace_all(text, "'", "'\\''") + "'"; }

std::string zsh_function_name(std::string_view words) {
  return words.empty() ? "_backstay" : "_backstay_" + replace_all(words, " ", "_");
}

std::string zsh_flag(const Option& flag, const std::string& spelling) {
  std::string help(flag.help);
  for (const std::string_view mark : {"\\", "[", "]", ":"})
    help = replace_all(help, mark, fmt::format("\\{}", mark));
  const bool has_value = !flag.value.empty();
  const std::string value =
      fmt::format(":{}:{}", replace_all(flag.value, ":", "\\:"), takes_path(flag) ? "_files" : " ");
  return zsh_quoted(fmt::format("{}{}{}[{}]{}", is_repeatable(flag) ? "*" : "", spelling,
                                has_value && spelling.starts_with("--") ? "=" : "", help,
                                has_value ? value : ""));
}

// Hands the line on to the verb that it names, or else offers the verbs.
std::string zsh_verbs(const Usage& usage) {
  if (usage.command->verbs.empty()) return "";
  std::string text = "  local -a verbs=(\n";
  for (const Command& verb : usage.command->verbs)
    text += fmt::format("    {}\n", zsh_quoted(fmt::format("{}:{}", verb.name, verb.summary)));
  return text + fmt::format(R"(  )
  local inner={}_$words[2]
  if ((CURRENT > 2 && $+functions[$inner])); then
    shift words
    ((CURRENT--))
    $inner
    return
  elif ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
    _describe command verbs
    return
  fi
)",
                            zsh_function_name(usage.words));
}

std::string zsh_function(const Usage& usage) {
  std::string text =
      fmt::format("\n{}() {{\n{}  _arguments", zsh_function_name(usage.words), zsh_verbs(usage));
  for (const Option& flag : flags_of(*usage.command)) {
    for (const std::string& spelling : spellings_of(flag)) text += " \\\n    " + zsh_flag(flag, spelling);
  }
  return text + fmt::format(" \\\n    '*:argument:{}'\n}}\n", takes_paths(*usage.command) ? "_files" : "()");
}

}  // namespace

std::string zsh_completion(const std::vector<Command>& commands) {
  const Command root = program_of(commands);
  std::string text = "#compdef backstay\n" + zsh_function({"", &root});
  for (const Usage& usage : usages_of(commands)) text += zsh_function(usage);
  return text + "\n_backstay \"$@\"\n";
}

}  // namespace backstay::reference
