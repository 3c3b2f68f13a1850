#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/values.h"

namespace backstay {

// A switch, or one port of an adapter.
struct FabricNode {
  std::uint64_t guid = 0;  // 0 where it is not known, as with the LID
  std::uint64_t lid = 0;
  std::string name;  // its description: "n1 mlx5_0", "MF0;leaf1:MQM9700/U1"
  bool is_switch = false;
  std::string host;    // of an adapter, if anything names it
  std::string device;  // "mlx5_0"
};

// Each tool and each message tells a node by some of its GUID, LID and description. This joins them.
class FabricNodes {
 public:
  // What a line says of a node; `prefix` is "peer_" for the other end of a link.
  static FabricNode told_by(const Values& values, std::string_view prefix = "");

  // The node that agrees with `told`, which is added if there is none. Nothing if `told` is empty. Add those
  // with GUIDs first: a LID may be given out again, and descriptions need not differ.
  std::optional<std::size_t> add(const FabricNode& told);
  // Once all are added, takes hosts, devices and the remaining switches from the descriptions.
  void read_descriptions();

  const FabricNode& operator[](std::size_t index) const { return nodes_[index]; }
  FabricNode& operator[](std::size_t index) { return nodes_[index]; }
  std::size_t size() const { return nodes_.size(); }

 private:
  std::optional<std::size_t> find(const FabricNode& told) const;

  std::vector<FabricNode> nodes_;
  std::map<std::uint64_t, std::size_t> by_guid_;
  std::multimap<std::uint64_t, std::size_t> by_lid_;
  std::map<std::string, std::size_t> by_name_;
};

// Its description, with the GUID where that alone would not find it.
std::string to_string(const FabricNode& node);

}  // namespace backstay
