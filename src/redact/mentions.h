#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace backstay {

// A part of a line that, by what stands around it, names something.
struct Mention {
  enum class Kind : std::uint8_t {
    kHost,       // or a list of hosts
    kMaybeHost,  // one if it looks like one: "node n17", but not "node 0" or "node failure"
    kPlace,      // where a host or a user may stand; teaches nothing
    kDomain,
    kUser,
    kSerial,
    kGuid,
    kVersion,  // and so no address, even with four parts
  };

  Kind kind = Kind::kPlace;
  std::string_view text;  // within the line
};
using Mentions = std::vector<Mention>;

// What a key, a heading or a label such as "Board Serial" or "_HOSTNAME" says that its value is.
std::optional<Mention::Kind> kind_of_label(std::string_view label);

// Each adds to `found`. Values after labels: key=value, Key: value, "key": "value", <key>value.
void find_labelled(std::string_view line, Mentions& found);
// Dotted names, and mail addresses.
void find_qualified(std::string_view line, Mentions& found);
// In the wording of the programs that we know. The phrases that give only places cost most, and few need
// them.
void find_in_phrases(std::string_view line, bool with_places, Mentions& found);

}  // namespace backstay
