#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace backstay::topology {

// What placement needs of a Kubernetes Node.
struct NodeObject {
  std::string name;
  std::size_t offset = 0;  // of the object in its file
  std::vector<std::pair<std::string, std::string>> labels;
  std::string unavailable;
  std::uint64_t gpus = 0;  // allocatable

  // Empty if it has none.
  std::string_view label(std::string_view key) const;
};

// Picks nodes out of a Node, a list of them or several, as a reader walks through the document. Nearly all of
// a node's 15 kB is of no use here, so the reader is told what it can skip.
class NodeCollector {
 public:
  enum class Spot : std::uint8_t;

  explicit NodeCollector(std::function<bool(std::string_view key)> wants_label)
      : wants_label_(std::move(wants_label)) {}

  // Into a document or an item of a list, with an empty key, or into a member. False if it is to be skipped;
  // leave() is then not called.
  bool enter(std::string_view key, std::size_t offset);
  void scalar(std::string_view text);
  void leave();

  // `text` gives the line of an error.
  [[nodiscard]] Result<std::vector<NodeObject>> finish(std::string_view text, const std::string& path);

 private:
  struct Open {
    NodeObject node;
    std::string kind;
    std::set<std::string> reasons;  // why it takes no job
    bool is_list = false;
  };

  void close_object();
  void add_reason(std::string reason) { open_.back().reasons.insert(std::move(reason)); }

  std::function<bool(std::string_view key)> wants_label_;
  std::vector<Spot> spots_;
  std::vector<Open> open_;
  std::string first_;  // of the taint or condition being read: its key or type, and its value or status
  std::string second_;
  std::vector<NodeObject> nodes_;
  std::optional<std::pair<std::size_t, std::string>> problem_;  // the first, with its offset
};

// It takes a string, whose spare capacity saves it a copy.
[[nodiscard]] Result<void> collect_json(const std::string& source, const std::string& path,
                                        NodeCollector& nodes);
[[nodiscard]] Result<void> collect_yaml(std::string_view text, const std::string& path, NodeCollector& nodes);

}  // namespace backstay::topology
