#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "base/text.h"
#include "checkpoint/keeper.h"

namespace {

volatile std::sig_atomic_t terminated = 0;

// A scheduler sends its warning to every process of a job, and the last save comes after that.
void outlast_signals() {
  std::signal(SIGTERM, [](int) { terminated = 1; });
  for (const int other : {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, SIGXCPU, SIGALRM}) {
    std::signal(other, SIG_IGN);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

// Its standard input is a socket to the trainer, whose process id is the first argument. The second, the
// folder, is there for `ps` to show.
int main(int argc, char** argv) {
  const auto trainer = argc > 1 ? backstay::parse_u64(argv[1]) : std::nullopt;
  if (!trainer) {
    std::fputs("backstay-keeper is started by backstay.Checkpointer, and is of no use alone\n", stderr);
    return 2;
  }
  outlast_signals();
  // The socket alone would not tell, since the trainer's forked workers hold it open too.
  const auto trainer_lives = [&] { return static_cast<std::uint64_t>(getppid()) == *trainer; };
  backstay::ckpt::keep(backstay::MessageSocket(backstay::Descriptor(STDIN_FILENO)), trainer_lives,
                       [] { return terminated != 0; });
  _exit(0);
}
