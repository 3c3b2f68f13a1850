#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "logs/record.h"

namespace backstay {

// Reads iblinkinfo, ibqueryerrors, ibnetdiscover and ibstat, line by line. Other lines may come between.
//
// A port is told by the values `guid`, `lid`, `node` (its description), `kind` (switch or adapter) and
// `port`, as far as the line gives them, and the port at the other end by the same with `peer_` before them.
class FabricToolParser {
 public:
  // Nothing if the line is not of these tools. A line that tells nothing gives a reading with no glyph.
  std::optional<Reading> parse(std::string_view text);
  // Whether a line is of these tools with no line before it.
  static bool recognises(std::string_view text) { return FabricToolParser().parse(text).has_value(); }

 private:
  struct Node {
    std::string guid;
    std::string lid;
    std::string name;
    std::string_view kind;
  };

  bool parse_heading(std::string_view text);
  std::optional<Reading> parse_link(std::string_view text) const;
  std::optional<Reading> parse_counters(std::string_view text);
  std::optional<Reading> parse_discovered(std::string_view text) const;
  std::optional<Reading> parse_ibstat(std::string_view text);
  static std::optional<Reading> parse_port_row(std::string_view text);
  static Reading port_of(std::string_view glyph, const Node& node, std::string_view port);

  Node node_;           // that the last heading named
  std::string device_;  // in ibstat
  bool seen_ = false;
};

}  // namespace backstay
