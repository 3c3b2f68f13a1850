#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <exception>

#include "cli/commands.h"
#include "cli/dispatch.h"
#include "cli/helper.h"

namespace {

std::atomic<int> output_error = 0;

// A command that runs for days may write to a file or a pipe, where a buffer would hold its lines back.
void write_output(std::string_view text) {
  if (text.empty()) return;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    output_error = errno;
}

void write_error(std::string_view text) {
  if (!text.empty()) std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (!words.empty() && words.front() == "helper") return backstay::run_helper(std::span(words).subspan(1));
  if (const auto status = backstay::run_chaos_child(words)) return *status;
  const backstay::Console console{.out = write_output,
                                  .err = write_error,
                                  .out_terminal = backstay::terminal_of(STDOUT_FILENO),
                                  .err_terminal = backstay::terminal_of(STDERR_FILENO)};
  const int status = backstay::dispatch(backstay::all_commands(), words, BACKSTAY_VERSION, console);
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  if (output_error != 0) errno = output_error;
  std::perror("backstay: cannot write the result");
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "backstay: %s\n", error.what());
  return 2;
}
