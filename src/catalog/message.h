#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/values.h"
#include "catalog/glyph.h"

namespace backstay {

// One record, without its syslog header, tag or kernel stamp. Its lines are joined by single spaces.
struct Message {
  std::string_view text;
  std::string_view id;      // the vendor's id, if the reader found one
  std::string_view sensor;  // an event log's sensor type and name, if any
  bool from_bmc = false;
  bool cleared = false;  // the log says that the condition ended ("Deasserted")
};

// What a message means. The glyph and the views belong to the catalogue.
struct Match {
  const Glyph* glyph = nullptr;
  bool cleared = false;  // the condition ended; never a fault
  bool detail = false;   // a follow-up line of an event that is already logged: not counted again
  std::string code;      // "Xid 79", "SXid 20034", "PCI1318"; may be empty
  // A PCI address as base/pci.h spells it whenever the message gives one; else a part ("DIMM B1", "PSU 2",
  // "GPU_SXM_4", "slot 3"); else empty.
  std::string component;
  std::optional<std::uint32_t> pid;
  std::uint64_t count = 1;
  Values values;
  std::vector<std::pair<std::string, std::string>> facts;  // of the host: {"kernel", "6.8.0-45-generic"}

  std::string_view meaning;  // narrower than the glyph's summary; may be empty
  std::string_view advice;   // the vendor's own action for this code; may be empty
  std::string_view source;   // where the rule comes from
};

}  // namespace backstay
