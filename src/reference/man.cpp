#include "base/text.h"
#include "reference/reference.h"
#include "reference/usage.h"

namespace backstay::reference {
namespace {

// roff would set these as typographic marks, which a shell does not take when they are copied.
std::string roff(std::string_view text) {
  std::string escaped = replace_all(text, "\\", "\\e");
  for (const auto& [mark, plain] : {std::pair{"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"~", "\\(ti"}})
    escaped = replace_all(escaped, mark, plain);
  return escaped.starts_with('.') ? "\\&" + escaped : escaped;
}

std::string head(const std::string& name, std::string_view summary, std::string_view version) {
  std::string title = name;
  for (char& c : title) c = is_letter(c) ? static_cast<char>(c & ~0x20) : c;
  return fmt::format(".TH {} 1 \"\" \"backstay {}\" \"backstay manual\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n",
                     roff(title), version, roff(name), roff(summary));
}

std::string item(std::string_view heading, std::string_view text) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(heading), roff(text));
}

std::string option_items(const Command& command) {
  if (command.run_unparsed != nullptr) return roff(kUnparsedNote) + "\n";
  std::string text;
  for (const Option& option : command.options) text += item(heading_of(option), option.help);
  return text;
}

std::string as_typed(std::string_view lines) {
  std::string text = ".EX\n";
  for (const std::string_view line : split(trim_right(lines), '\n')) text += roff(line) + "\n";
  return text + ".EE\n";
}

std::string example_block(const Command& command) {
  const Footer footer = footer_of(command);
  return as_typed(footer.examples) + (footer.notes.empty() ? "" : ".PP\n" + as_typed(footer.notes));
}

std::string verb_sections(const Command& command) {
  std::string text = command.verbs.empty() ? "" : ".SH VERBS\n";
  for (const Command& verb : command.verbs) {
    text += fmt::format(".SS {}\n{}.\n{}.PP\n{}", roff(verb.name), roff(verb.summary), option_items(verb),
                        example_block(verb));
  }
  return text;
}

std::string command_man_page(const Command& command, std::string_view version) {
  std::string text =
      head(fmt::format("backstay-{}", command.name), command.summary, version) + ".SH SYNOPSIS\n";
  for (const Usage& usage : usages_of(command)) text += roff(synopsis(usage)) + "\n.br\n";
  if (const std::string items = option_items(command); !items.empty()) text += ".SH OPTIONS\n" + items;
  return text + verb_sections(command) + ".SH EXAMPLES\n" + example_block(command) +
         ".SH SEE ALSO\n.BR backstay (1)\n";
}

std::string main_man_page(const std::vector<Command>& commands, std::string_view version) {
  std::string text = head("backstay", "keep GPU training clusters training", version);
  text +=
      ".SH SYNOPSIS\nbackstay COMMAND [OPTIONS]\n.br\nbackstay \\-\\-help | \\-\\-version\n"
      ".SH DESCRIPTION\nbackstay finds out why a job died or a node failed, takes bad nodes out of Slurm or "
      "Kubernetes, and keeps PyTorch jobs training through faults. Each command is useful alone.\n"
      ".PP\nResults go to standard output, and progress and warnings to standard error.\n.SH COMMANDS\n";
  for (const Command& command : commands)
    text += fmt::format(".TP\n.BR backstay\\-{} (1)\n{}\n", command.name, roff(command.summary));
  return text + ".SH EXIT STATUS\n" + item("0", "Done, or healthy. diagnose exits 0 whatever it finds.") +
         item("1", "A command that judges, such as check or probe, found a fault.") +
         item("2", "Bad usage or input, or it could not tell.") + ".SH ENVIRONMENT\n" +
         item("NO_COLOR", "Use no colour, even on a terminal.");
}

}  // namespace

Texts man_pages(const std::vector<Command>& commands, std::string_view version) {
  Texts pages{{"backstay.1", main_man_page(commands, version)}};
  for (const Command& command : commands)
    pages[fmt::format("backstay-{}.1", command.name)] = command_man_page(command, version);
  return pages;
}

}  // namespace backstay::reference
