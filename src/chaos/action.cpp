#include "chaos/action.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/common_ops.h"
#include "chaos/process_ends.h"
#include "chaos/processes.h"
#include "os/in_place.h"
#include "os/process.h"
#include "os/process_table.h"

namespace backstay::chaos {
namespace {

using Words = std::span<const std::string>;

Result<void> run_command(Words words) {
  if (words.empty()) return fail("there is no command to run");
  return output_of({.arguments = {words.begin(), words.end()}, .ends_when_interrupted = false})
      .map([](const auto&) {});
}

Result<void> write_text(Words words) {
  return words.size() == 2 ? write_in_place(words[0], words[1]) : fail("write takes a path and a text");
}

Result<void> remove_file(Words words) {
  return words.size() == 1 ? remove_file_if_there(words[0]) : fail("remove takes a path");
}

// One that cannot be signalled must not keep the others stopped.
Result<void> signal_processes(Words words) {
  if (words.size() != 2) return fail("signal takes a name and processes");
  Result<void> first_failure;
  for (const int pid : still_running(words[1])) {
    if (auto sent = send_signal(pid, words[0]); first_failure) first_failure = std::move(sent);
  }
  return first_failure;
}

Result<void> end_job(Words words) {
  return words.size() == 1 && !words[0].empty() ? end_tagged(kOptInVariable, words[0])
                                                : fail("end-job takes the id of a run");
}

}  // namespace

std::vector<OpKind> common_ops() {
  return {{"run", run_command},
          {"write", write_text},
          {"remove", remove_file},
          {"signal", signal_processes},
          {"end-job", end_job}};
}

Op run_op(std::vector<std::string> command) { return {"run", std::move(command)}; }
Op write_op(std::string path, std::string text) { return {"write", {std::move(path), std::move(text)}}; }
Op remove_op(std::string path) { return {"remove", {std::move(path)}}; }
Op signal_op(std::string signal, std::string processes) {
  return {"signal", {std::move(signal), std::move(processes)}};
}
Op end_job_op(std::string started_as) { return {"end-job", {std::move(started_as)}}; }

Result<void> need_op_arguments(Words arguments, std::size_t count, std::size_t optional) {
  if (arguments.size() >= count && arguments.size() <= count + optional) return {};
  return fail("expected {}, found {}", counted(count + optional, "argument"), arguments.size());
}

std::string_view optional_argument(Words arguments, std::size_t index) {
  return index < arguments.size() ? std::string_view(arguments[index]) : "";
}

std::string duration_argument(Duration duration) {
  return fmt::format("{}ms", std::chrono::duration<double, std::milli>(duration).count());
}

Duration argument_duration(std::string_view argument) {
  const auto milliseconds = parse_double(argument.substr(0, argument.find('m'))).value_or(0);
  return std::chrono::round<Duration>(std::chrono::duration<double, std::milli>(milliseconds));
}

Result<void> carry_out(const Op& op) {
  const OpKind* kind = find_op(op.name);
  if (kind == nullptr) return fail("this release does not know the op \"{}\"", op.name);
  return kind->run(op.arguments);
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char c) { return is_alnum(c) || contains("-_./:=,%+@", std::string_view(&c, 1)); };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return "'" + replace_all(word, "'", "'\\''") + "'";
}

std::string op_text(const Op& op) {
  std::vector<std::string> words;
  if (op.name != "run") words.push_back("[" + op.name + "]");
  for (const std::string& word : op.arguments) {
    const bool is_placeholder = word.starts_with('<') && word.ends_with('>');
    words.push_back(is_placeholder ? word : shell_word(word));
  }
  return join(words, " ");
}

}  // namespace backstay::chaos
