#pragma once

#include <memory>
#include <string>
#include <vector>

#include "chaos/custody.h"

namespace backstay::chaos {

// A run's ${work}, opted in to faults. It goes with this, and also if the runner is killed.
class WorkFolder {
 public:
  [[nodiscard]] static Result<WorkFolder> create(const std::string& path, const std::string& run_id);

  void remove();
  // For when what could not be undone may need what lies there, or be mounted there.
  void keep();

 private:
  std::string path_;
  std::unique_ptr<Custody> custody_;  // null where this user has no state folder to write
};

std::vector<OpKind> work_folder_ops();

}  // namespace backstay::chaos
