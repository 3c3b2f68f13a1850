#include "chaos/runner_folder.h"

#include <thread>

#include "chaos/common_ops.h"
#include "chaos/injector.h"
#include "os/deadline.h"
#include "os/file_status.h"
#include "os/files.h"
#include "os/work_folder.h"
#include "records/injection_marker.h"

namespace backstay::chaos {
namespace {

constexpr std::chrono::seconds kToAwaitUndo{80};

Result<void> make_work_folder(std::span<const std::string> words) {
  if (words.size() != 1) return fail("make-work takes a path");
  return create_fresh_folder(words[0]).and_then(
      [&] { return write_file(words[0] + "/.backstay-chaos", ""); });
}

// Under sudo the journal is root's, and can only be waited for.
bool comes_undone(const std::string& run_id) {
  const std::string own = active_folder() + "/" + run_id;
  const std::string roots = fmt::format("{}/active/{}", kRootsChaosFolder, run_id);
  for (const Deadline patience(kToAwaitUndo); !patience.passed();
       std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    if (!recover_fault(own).left_behind.empty()) return false;
    if (!path_exists(own) && !path_exists(roots)) return true;
  }
  return false;
}

// A folder that stays is no error, which would bar all later faults.
Result<void> remove_work_folder(std::span<const std::string> words) {
  if (words.size() != 2 || words[1].empty()) return fail("remove-work takes a path and the id of a run");
  if (!path_exists(words[0])) return {};
  if (carry_out(end_job_op(words[1])) && comes_undone(words[1])) remove_whole_folder(words[0]);
  return {};
}

}  // namespace

Result<WorkFolder> WorkFolder::create(const std::string& path, const std::string& run_id) {
  if (path_exists(path)) return fail("cannot create {}: it is there already", path);
  const Action make{.says = "make the folder " + path,
                    .op = {"make-work", {path}},
                    .undo = {{"remove-work", {path, run_id}}},
                    .outlasts_reboot = true};
  WorkFolder folder;
  folder.path_ = path;
  // A runner whose faults are all remote needs no state folder, and may have a read-only home.
  if (auto custody = Custody::take(new_run_id(), "work", {})) folder.custody_ = std::move(*custody);
  const auto made = folder.custody_ ? folder.custody_->apply(make) : carry_out(make.op);
  if (!made) return fail(made.error());
  return folder;
}

void WorkFolder::remove() {
  remove_whole_folder(path_);
  keep();
}

void WorkFolder::keep() {
  if (custody_) custody_->forget();
}

std::vector<OpKind> work_folder_ops() {
  return {{"make-work", make_work_folder}, {"remove-work", remove_work_folder}};
}

}  // namespace backstay::chaos
