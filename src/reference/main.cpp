#include <cstdio>
#include <exception>

#include "cli/commands.h"
#include "cli/dispatch.h"
#include "os/files.h"
#include "reference/reference.h"

namespace backstay::reference {
namespace {

Result<Texts> texts_of(std::string_view kind) {
  const std::vector<Command> commands = all_commands();
  if (kind == "man") return man_pages(commands, BACKSTAY_VERSION);
  if (kind == "completions") {
    return Texts{{"backstay.bash", bash_completion(commands)},
                 {"_backstay", zsh_completion(commands)},
                 {"backstay.fish", fish_completion(commands)}};
  }
  if (kind != "pages") return fail("expected man, completions or pages, found \"{}\"", kind);
  return Catalog::load().map([&](const Catalog& catalog) {
    return Texts{{"commands.md", commands_page(commands)},
                 {"checks.md", checks_page()},
                 {"faults.md", faults_page()},
                 {"metrics.md", metrics_page()},
                 {"glyphs.md", glyphs_page(catalog)}};
  });
}

// Keeps the table's options, and does nothing when it is run.
void disarm(Command& command) {
  if (command.run != nullptr) command.run = [](const Arguments&, const Console&) { return Result<int>(0); };
  if (command.run_unparsed != nullptr)
    command.run_unparsed = [](const std::vector<std::string>&, const Console&) { return Result<int>(0); };
  for (Command& verb : command.verbs) disarm(verb);
}

// For the test of the manual: exits as backstay would on a bad command line, and otherwise with 0.
int parse_only(const std::vector<std::string>& words) {
  std::vector<Command> commands = all_commands();
  for (Command& command : commands) disarm(command);
  const auto print = [](std::string_view text) { fmt::print(stderr, "{}", text); };
  return dispatch(commands, words, BACKSTAY_VERSION, {.out = print, .err = print});
}

Result<void> write_texts(const std::vector<std::string>& words) {
  if (words.size() != 2 || words[1].empty())
    return fail("usage: backstay-reference man|completions|pages DIR, or parse WORD...");
  const auto texts = texts_of(words[0]);
  if (!texts) return fail(texts.error());
  for (const auto& [name, text] : *texts) {
    if (auto written = write_file(words[1] + "/" + name, text); !written) return written;
  }
  return {};
}

}  // namespace
}  // namespace backstay::reference

int main(int argc, char** argv) try {
  if (argc > 1 && std::string_view(argv[1]) == "parse")
    return backstay::reference::parse_only({argv + 2, argv + argc});
  const auto written = backstay::reference::write_texts({argv + 1, argv + argc});
  if (written) return 0;
  std::fprintf(stderr, "backstay-reference: %s\n", written.error().message.c_str());
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "backstay-reference: %s\n", error.what());
  return 2;
}
