#include "base/text.h"
#include "reference/reference.h"
#include "reference/usage.h"

namespace backstay::reference {
namespace {

// It needs nothing of the package bash-completion. Readline itself completes paths, so it quotes them.
constexpr std::string_view kBashDriver = R"(
_backstay() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local verbs flags path_flags other_flags paths named='' word
  _backstay_table ''
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ " $verbs " == *" $word "* ]] || { verbs='' && break; }
    named=${named:+$named }$word
    _backstay_table "$named"
  done
  # Readline splits --flag=value at the sign.
  if [[ $current == = ]]; then current=''; elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
  COMPREPLY=()
  if [[ " $path_flags " == *" $previous "* ]]; then
    compopt -o default
  elif [[ " $other_flags " == *" $previous "* ]]; then
    return
  elif [[ $current == -* || -z $verbs$paths ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$current")
  elif [[ $verbs ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$verbs" -- "$current")
  else
    compopt -o default
  fi
}
complete -F _backstay backstay
)";

std::string bash_case(const Usage& usage) {
  std::vector<std::string> verbs;
  std::vector<std::string> flags;
  std::vector<std::string> path_flags;
  std::vector<std::string> other_flags;
  verbs.reserve(usage.command->verbs.size());
  for (const Command& verb : usage.command->verbs) verbs.emplace_back(verb.name);
  for (const Option& flag : flags_of(*usage.command)) {
    for (const std::string& spelling : spellings_of(flag)) {
      flags.push_back(spelling);
      if (!flag.value.empty()) (takes_path(flag) ? path_flags : other_flags).push_back(spelling);
    }
  }
  return fmt::format("    '{}') verbs='{}' flags='{}' path_flags='{}' other_flags='{}' paths='{}' ;;\n",
                     usage.words, join(verbs, " "), join(flags, " "), join(path_flags, " "),
                     join(other_flags, " "), takes_paths(*usage.command) ? "yes" : "");
}

}  // namespace

std::string bash_completion(const std::vector<Command>& commands) {
  const Command root = program_of(commands);
  std::string text = "# shellcheck shell=bash\n_backstay_table() {\n  case $1 in\n" + bash_case({"", &root});
  for (const Usage& usage : usages_of(commands)) text += bash_case(usage);
  return text + "  esac\n}\n" + std::string(kBashDriver);
}

}  // namespace backstay::reference
