#include "chaos/runner_folder.h"

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "chaos/common_ops.h"
#include "os/deadline.h"
#include "os/file_status.h"
#include "os/files.h"
#include "os/work_folder.h"

namespace backstay::chaos {
namespace {

constexpr std::chrono::seconds kToAwaitUndo{80};

Result<void> make_work_folder(std::span<const std::string> words) {
  if (words.size() != 1) return fail("make-work takes a path");
  return create_fresh_folder(words[0]).and_then(
      [&] { return write_file(words[0] + "/.backstay-chaos", ""); });
}

bool comes_undone(const std::string& run_id) {
  const std::string own = active_folder() + "/" + run_id;
  for (const Deadline patience(kToAwaitUndo); !patience.passed();
       std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    if (!recover_fault(own).left_behind.empty()) return false;
    if (!path_exists(own)) return true;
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

// Only a local holder of this user has a journal that tells when it is done with the folder.
bool may_be_needed_unseen(const Experiment& experiment) {
  if (experiment.route.via == Route::Via::kLocal && !experiment.route.sudo) return false;
  return std::ranges::any_of(experiment.fault.parameters, [&](const auto& parameter) {
    return contains(join(parameter.second, " "), experiment.work);
  });
}

}  // namespace

Result<WorkFolder> WorkFolder::create(const Experiment& experiment) {
  const std::string& path = experiment.work;
  if (path_exists(path)) return fail("cannot create {}: it is there already", path);
  const Action make{.says = "make the folder " + path,
                    .op = {"make-work", {path}},
                    .undo = {{"remove-work", {path, experiment.id}}},
                    .outlasts_reboot = true};
  WorkFolder folder;
  folder.path_ = path;
  // A runner whose faults are all remote needs no state folder, and may have a read-only home.
  if (!may_be_needed_unseen(experiment)) {
    if (auto custody = Custody::take(new_run_id(), "work", {})) folder.custody_ = std::move(*custody);
  }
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
