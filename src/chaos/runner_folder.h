#pragma once

#include <memory>
#include <string>
#include <vector>

#include "chaos/custody.h"
#include "chaos/experiment.h"

namespace backstay::chaos {

// A run's ${work}, opted in to faults. It goes with this, and also if the runner is killed.
class WorkFolder {
 public:
  [[nodiscard]] static Result<WorkFolder> create(const Experiment& experiment);

  void remove();
  // For when what could not be undone may need what lies there, or be mounted there.
  void keep();

 private:
  std::string path_;
  std::unique_ptr<Custody> custody_;  // null where it would stay after a kill
};

std::vector<OpKind> work_folder_ops();

}  // namespace backstay::chaos
