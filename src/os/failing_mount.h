#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "os/descriptor.h"

namespace backstay {

// A FUSE file system that answers every call with one error. It needs root. Once this has gone the mount
// stays, and answers ENOTCONN, until it is unmounted.
class FailingMount {
 public:
  // `name` is its source in the mount table.
  [[nodiscard]] static Result<FailingMount> over(const std::string& folder, const std::string& name,
                                                 int error);

  // Answers at most one call. True if that was for a file in it, and not for the folder itself, as `df` and
  // health checks make them. An error once it has been unmounted.
  [[nodiscard]] Result<bool> serve(Duration patience);

 private:
  Descriptor device_;
  int error_ = 0;
  std::vector<char> request_;
};

// Only a mount of this name, which need not be there. It does not wait for the mount's users.
[[nodiscard]] Result<void> remove_failing_mount(const std::string& folder, const std::string& name);

}  // namespace backstay
