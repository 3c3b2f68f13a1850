#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "diagnose/fabric_line.h"
#include "diagnose/fabric_nodes.h"
#include "diagnose/story.h"

namespace backstay {

// The other end of a cable.
struct FarEnd {
  FabricPort port;
  FabricLines because;
  bool is_guess = false;  // no capture shows the link
};

// What all the captures and logs of the fabric say, by port. It points into the stories.
class FabricMap {
 public:
  explicit FabricMap(const std::vector<Story>& stories);

  bool empty() const { return lines_.empty(); }
  const FabricNodes& nodes() const { return nodes_; }
  const std::map<FabricPort, FabricLines>& lines() const { return lines_; }
  FabricLines lines_at(FabricPort port, std::string_view glyph) const;
  // Those of one glyph at any port, by time.
  std::span<const FabricLine> all(std::string_view glyph) const;
  // The part of those that holds all within `slack` of a time, and few others.
  std::span<const FabricLine> around(std::string_view glyph, TimeSpan when, Duration slack) const;

  const FarEnd* far_end(FabricPort port) const;
  void link(FabricPort port, const FarEnd& end);
  // Those of a switch that any line names.
  std::set<FabricPort> ports_of(std::size_t node) const;
  std::vector<FabricPort> adapters_of(std::string_view host) const;
  // "switch leaf2 port 2", "n4 mlx5_0"
  std::string name_of(FabricPort port) const;

 private:
  FabricPort port_of(std::size_t node, std::optional<std::int64_t> number) const;
  void name_hosts(const std::vector<Story>& stories);

  FabricNodes nodes_;
  std::map<FabricPort, FabricLines> lines_;
  std::map<std::string_view, FabricLines> by_glyph_;
  std::map<std::string_view, Duration> longest_;  // of each glyph's remarks
  std::map<FabricPort, FarEnd> far_ends_;
  std::multimap<std::string, std::size_t> adapters_;  // by the host's short name
};

}  // namespace backstay
