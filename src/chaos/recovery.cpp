#include "chaos/recovery.h"

#include <algorithm>
#include <filesystem>

#include "chaos/kind.h"
#include "chaos/process_ends.h"
#include "chaos/volumes.h"
#include "os/durable_file.h"
#include "os/file_lock.h"
#include "os/files.h"
#include "os/in_place.h"
#include "os/uptime.h"
#include "os/work_folder.h"
#include "records/injection_marker.h"

namespace backstay::chaos {
namespace {

// One failure does not keep the later ops from their try.
Result<void> undo_step(const Journal::Step& step, bool has_rebooted,
                       const std::function<void()>& on_progress) {
  if (has_rebooted && !step.outlasts_reboot) return {};
  on_progress();
  Result<void> first_failure = has_rebooted || step.group.empty() ? Result<void>() : end_group(step.group);
  if (first_failure && !step.acting.empty()) first_failure = end_tagged(kActingVariable, step.acting);
  for (const Op& op : step.undo) {
    on_progress();
    if (const auto done = carry_out(op); !done && first_failure)
      first_failure = fail("its undo, {}, failed: {}", op_text(op), done.error().message);
  }
  return first_failure;
}

// Where that folder is gone an empty one stands in, so that a relative path names nothing else.
std::vector<std::string> undo_from_its_folder(const std::string& folder, Journal journal) {
  auto before = enter_folder(journal.working_folder.empty() ? "." : journal.working_folder);
  if (!before) before = enter_folder(make_stand_in_folder(folder));
  if (!before) return {before.error().message};
  auto left = undo_journal(folder, std::move(journal), [] {});
  (void)enter_folder(*before);
  return left;
}

// What cannot be examined, as on a stale mount, may well be there.
bool is_surely_absent(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::status(path, ignored).type() == std::filesystem::file_type::not_found;
}

bool targets_overlap(std::string_view one, std::string_view other) {
  if (!one.starts_with(kFolderTarget) || !other.starts_with(kFolderTarget)) return one == other;
  return lies_within(one, other) || lies_within(other, one);
}

Result<Journal> read_journal(const std::string& folder) {
  const std::string path = journal_path(folder);
  // Its holder ended before it wrote one, or after it had undone all.
  if (is_surely_absent(path)) return Journal();
  return read_file(path, 64 << 20).and_then([&](const std::string& text) {
    return parse_journal(text).map_error(
        [&](const Error& error) { return Error{path + ": " + error.message}; });
  });
}

}  // namespace

std::string active_folder() { return chaos_state_folder() + "/active"; }

std::string journal_path(const std::string& folder) { return folder + "/journal.json"; }

std::string make_stand_in_folder(const std::string& folder) {
  std::string path = folder + "/elsewhere";
  (void)create_fresh_folder(path);  // it may be there already; a failure shows when it is entered
  return path;
}

std::vector<std::string> undo_journal(const std::string& folder, Journal journal,
                                      const std::function<void()>& on_progress) {
  const bool has_rebooted = journal.boot != current_boot_id();
  std::vector<std::string> left;
  for (std::size_t i = journal.steps.size(); i-- > 0;) {
    if (const auto undone = undo_step(journal.steps[i], has_rebooted, on_progress); !undone) {
      left.push_back(fmt::format("{}: {}", journal.steps[i].says, undone.error().message));
      continue;
    }
    journal.steps.erase(journal.steps.begin() + static_cast<std::ptrdiff_t>(i));
    // If this fails, as on a full disk, the step is at worst undone again.
    (void)write_durably(journal_path(folder), journal_json(journal));
  }
  if (!left.empty()) return left;
  if (const auto removed = remove_own_folder(folder); !removed) left.push_back(removed.error().message);
  return left;
}

Recovered recover_fault(const std::string& folder) {
  Recovered recovered{.id = std::filesystem::path(folder).filename()};
  // A stray file is no fault. Nor is a folder that its holder makes just after it could not be locked.
  if (is_surely_absent(folder + "/.")) return recovered;
  const auto lock = PathLock::take(folder);
  auto journal = read_journal(folder);
  const Journal known = journal.value_or(Journal());
  recovered.kind = known.kind;
  recovered.is_held = lock && !*lock;
  recovered.targets = known.targets;
  for (const auto& step : known.steps) recovered.steps.push_back(step.says);
  // Its holder may just have removed it.
  if (recovered.is_held || is_surely_absent(folder + "/.")) return recovered;
  if (!lock || !journal) {
    recovered.left_behind = {(lock ? journal.error() : lock.error()).message};
  } else {
    recovered.left_behind = undo_from_its_folder(real_path(folder), std::move(*journal));
  }
  return recovered;
}

std::vector<Recovered> recover_all() {
  std::vector<std::string> folders;
  std::error_code error;
  for (std::filesystem::directory_iterator at(active_folder(), error), end; !error && at != end;
       at.increment(error))
    folders.push_back(at->path());
  std::vector<Recovered> all;
  if (error && error != std::errc::no_such_file_or_directory)
    all.push_back({.left_behind = {fmt::format("{}: {}", active_folder(), error.message())}});
  std::ranges::sort(folders);
  for (const std::string& folder : folders) all.push_back(recover_fault(folder));
  return all;
}

Result<void> check_targets_are_free(const std::vector<std::string>& targets,
                                    const std::vector<Recovered>& others) {
  for (const Recovered& other : others) {
    const auto shared = std::ranges::find_first_of(other.targets, targets, targets_overlap);
    if (other.is_held && shared != other.targets.end())
      return fail("{} already has the fault {} of run {}; one at a time", *shared, other.kind, other.id);
    if (!other.left_behind.empty())
      return fail("an earlier fault is not undone ({}); see \"backstay chaos recover\"",
                  other.left_behind.front());
  }
  return {};
}

}  // namespace backstay::chaos
