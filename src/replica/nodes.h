#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "cluster/ssh.h"

namespace backstay::replica {

struct NodeRequest {
  std::vector<std::string> names;
  std::size_t least = 0;  // that must be good
  std::string check;      // for a shell on this machine; if empty, `backstay check` runs on each over ssh
  SshOptions ssh;
  Duration wait = std::chrono::minutes(20);
  Duration grace = std::chrono::minutes(1);  // for the silent ones, once enough are good
  Duration pause = std::chrono::seconds(2);
};

struct Node {
  enum class State : std::uint8_t { kSilent, kBad, kGood };

  std::string name;
  State state = State::kSilent;
  std::string detail;  // unless it is good
};

std::string_view to_word(Node::State state);  // "silent", "bad", "good"

// Asks again those that are not good, since a node that has just booted may lack its drivers or links.
// No check holds up another node's, and those that still run at the end are killed.
std::vector<Node> wait_for_nodes(const NodeRequest& request, const std::atomic<bool>& called_off,
                                 const std::function<void(std::string_view)>& note);

std::vector<std::string> good_nodes(const std::vector<Node>& nodes);

}  // namespace backstay::replica
