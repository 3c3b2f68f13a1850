#pragma once

#include <array>
#include <csignal>

#include "base/time.h"

namespace backstay {

// While this lives, the first SIGINT, SIGTERM or SIGHUP only sets interrupted(). Child processes and requests
// then end as at their deadline, so that sessions are closed and what was gathered is kept.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

 private:
  std::array<struct sigaction, 3> before_{};
};

bool interrupted();

// Ends early if interrupted.
void pause_for(Duration duration);

}  // namespace backstay
