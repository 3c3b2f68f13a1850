#include "chaos/custody.h"

#include <algorithm>
#include <filesystem>
#include <thread>

#include "base/text.h"
#include "chaos/process_ends.h"
#include "os/child_environment.h"
#include "os/deadline.h"
#include "os/durable_file.h"
#include "os/files.h"
#include "os/own_programs.h"
#include "os/process_table.h"
#include "os/uptime.h"

namespace backstay::chaos {
namespace {

// Enough for nearly any op. The guardian takes over from a holder whose undo is slower.
constexpr std::chrono::seconds kLongestOp{90};

Result<PathLock> wait_for_lock(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return fail("{}: cannot create it for the undo journal: {}", folder, error.message());
  for (const Deadline patience(kLongestOp); !patience.passed();
       std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    auto lock = PathLock::take(folder);
    if (!lock) return fail(lock.error());
    if (auto& taken = *lock) return std::move(*taken);
  }
  return fail("{}: another process keeps it locked", folder);
}

Result<Companion> start_own(std::vector<std::string> words, Environment environment,
                            const std::string& output_path) {
  const auto self = find_own_program("backstay");
  if (!self) return fail(self.error());
  words.insert(words.begin(), {*self, "chaos"});
  environment.try_emplace(kOwnHelperVariable, "1");
  return Companion::start({.arguments = std::move(words), .environment = std::move(environment)},
                          output_path);
}

std::string last_line_of(const std::string& path) {
  const std::string text = read_file(path, 64 << 20).value_or("");
  const auto filled = trim(text);
  return std::string(filled.substr(filled.rfind('\n') + 1).substr(0, 300));
}

}  // namespace

std::string Custody::scratch_of(const std::string& id) {
  return fmt::format("{}/{}/scratch", active_folder(), id);
}

Result<std::unique_ptr<Custody>> Custody::take(const std::string& id, std::string_view kind,
                                               const std::vector<std::string>& targets) {
  // So that two faults cannot both find a target free.
  const auto turn = wait_for_lock(active_folder());
  if (!turn) return fail(turn.error());
  if (auto free = check_targets_are_free(targets, recover_all()); !free) return fail(free.error());
  const std::string folder = active_folder() + "/" + id;
  auto lock = wait_for_lock(folder);
  if (!lock) return fail(lock.error());
  auto guardian = start_own({"guard", folder, id_of_process(own_process_id())}, {}, "/dev/null");
  if (!guardian) return fail(guardian.error());
  const Journal journal{id, std::string(kind), current_boot_id(), targets, real_path(".")};
  auto custody = std::make_unique<Custody>(folder, journal, std::move(*lock), std::move(*guardian));
  if (auto written = write_durably(journal_path(folder), journal_json(journal)); !written)
    return fail(written.error());
  std::error_code ignored;  // it shows in the first action that needs the folder
  std::filesystem::create_directory(scratch_of(id), ignored);
  make_stand_in_folder(folder);  // now, since the disk may be full when it is needed
  return custody;
}

Custody::Custody(std::string folder, Journal journal, PathLock lock, Companion guardian)
    : folder_(std::move(folder)),
      journal_(std::move(journal)),
      lock_(std::move(lock)),
      guardian_(std::move(guardian)) {}

Custody::~Custody() { undo(); }

// A background op waits for its order, so that its process is in the journal before it does anything.
Result<void> Custody::apply(const Action& action, Environment environment, const std::string& output_path) {
  if (patience_) promise_sign_within(kLongestOp);
  Journal::Step step{.says = action.says, .undo = action.undo, .outlasts_reboot = action.outlasts_reboot};
  step.acting = fmt::format("{}-{}", journal_.id, journal_.steps.size());
  if (action.in_background) {
    // The commands that an op runs have groups of their own.
    environment[kActingVariable] = step.acting;
    const std::string output = output_path.empty() ? scratch_of(journal_.id) + "/output" : output_path;
    auto process = start_own({"op"}, std::move(environment), output);
    if (!process) return fail(process.error());
    step.group = id_of_process(process->pid());
    backgrounds_.push_back({action.says, output, std::move(*process)});
  }
  journal_.steps.push_back(std::move(step));
  if (auto written = write_durably(journal_path(folder_), journal_json(journal_)); !written) return written;
  if (!action.in_background) return act(action.op);
  JsonWriter order(JsonWriter::Layout::kOneLine);
  write_op_json(order, action.op);
  if (!backgrounds_.back().process.channel().send(order.finish())) return fail("its process did not start");
  return {};
}

Result<void> Custody::act(const Op& op) {
  set_inherited_variable(kActingVariable, journal_.steps.back().acting);
  auto done = carry_out(op);
  set_inherited_variable(kActingVariable, "");
  if (!done) return done;
  // What it has left running is part of the fault, and for its own undo to end.
  journal_.steps.back().acting.clear();
  return write_durably(journal_path(folder_), journal_json(journal_));
}

std::optional<Error> Custody::background_failure() {
  for (Background& one : backgrounds_) {
    if (const int status = one.process.exit_status().value_or(0); status != 0)
      return Error{
          fmt::format("{}: it ended with status {}: {}", one.says, status, last_line_of(one.output_path))};
  }
  return std::nullopt;
}

std::optional<int> Custody::last_exit_status() {
  return backgrounds_.empty() ? std::nullopt : backgrounds_.back().process.exit_status();
}

void Custody::promise_sign_within(Duration time) {
  patience_ = time;
  guardian_.channel().send(fmt::format("{}\n", time.count()));
}

void Custody::forget() {
  journal_.steps.clear();
  undo();
}

std::vector<std::string> Custody::undo() {
  if (!lock_) return {};
  auto left = undo_journal(folder_, journal_, [&] {
    if (patience_) promise_sign_within(kLongestOp);
  });
  lock_.reset();
  for (Background& one : backgrounds_) one.process.exit_status();
  (void)send_signal(guardian_.pid(), "KILL");
  for (const Deadline brief(std::chrono::seconds(1)); !guardian_.exit_status() && !brief.passed();)
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return left;
}

}  // namespace backstay::chaos
