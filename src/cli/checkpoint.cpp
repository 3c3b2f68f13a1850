#include "cli/checkpoint.h"

namespace backstay {
namespace {

// In the order of the help text.
std::vector<Command> checkpoint_verbs() {
  std::vector<Command> verbs;
  return verbs;
}

}  // namespace

Command checkpoint_command() {
  return {.name = "checkpoint",
          .summary = "List, verify, prune, export and replicate checkpoints",
          .examples =
              "  backstay checkpoint list ckpt\n"
              "  backstay checkpoint verify ckpt --newest\n"
              "  backstay checkpoint export ckpt --only model -o model.safetensors",
          .verbs = checkpoint_verbs()};
}

}  // namespace backstay
