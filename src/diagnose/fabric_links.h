#pragma once

#include "diagnose/fabric_map.h"

namespace backstay {

// One thing that is wrong with one cable.
struct LinkFault {
  FabricPort port;  // the adapter's end, if the link has one
  std::string_view glyph;
  FabricLines lines;   // that show it
  std::string detail;  // as a sentence
};

// Links that counted many errors, or run below what they can. Each is judged once, with the lines of both
// ends.
std::vector<LinkFault> judge_link_quality(const FabricMap& map);

// The end by which a link is known.
FabricPort main_end(const FabricMap& map, FabricPort port);

}  // namespace backstay
