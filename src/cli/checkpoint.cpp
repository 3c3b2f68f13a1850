#include "cli/checkpoint.h"

#include "cli/checkpoint_failover.h"
#include "cli/checkpoint_replicate.h"
#include "cli/checkpoint_verbs.h"

namespace backstay {
namespace {

// In the order of the help text.
std::vector<Command> checkpoint_verbs() {
  std::vector<Command> verbs{checkpoint_list_command(),    checkpoint_verify_command(),
                             checkpoint_prune_command(),   checkpoint_export_command(),
                             checkpoint_revoke_command(),  checkpoint_replicate_command(),
                             checkpoint_failover_command()};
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
