#include "os/spawn.h"

#include "os/child_environment.h"

#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace backstay {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// A daemon that starts us may hand down an ignored SIGCHLD. Every exit status would then be lost.
void keep_exit_statuses() {
  struct sigaction action{};
  if (sigaction(SIGCHLD, nullptr, &action) != 0 || action.sa_handler != SIG_IGN) return;
  action.sa_handler = SIG_DFL;
  sigaction(SIGCHLD, &action, nullptr);
}

}  // namespace

int spawn(const Program& program, std::span<const int> streams, pid_t& pid) {
  keep_exit_statuses();
  auto arguments = program.arguments;
  auto environment = environment_with(program.environment);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < std::ssize(streams); ++i) posix_spawn_file_actions_adddup2(&actions, streams[i], i);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawnp(&pid, arguments.front().c_str(), &actions, &attributes,
                                 pointers_to(arguments).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace backstay
