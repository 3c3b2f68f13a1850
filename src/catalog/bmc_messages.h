#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "catalog/message.h"

namespace backstay {

// The messages of vendors' registries and of the IPMI standard. The glyphs must outlive this.
class BmcMessages {
 public:
  explicit BmcMessages(const Glyphs& glyphs);

  // Whatever the case and the registry's version.
  std::optional<Match> by_id(std::string_view id) const;
  // An event as ipmitool or FreeIPMI words it. `sensor` starts with the sensor's type.
  std::optional<Match> by_ipmi_wording(std::string_view sensor, std::string_view text) const;
  // For entries with no id. The text must reduce to just the key terms of a known message.
  std::optional<Match> by_key_terms(std::string_view text) const;

  std::vector<std::string_view> ids() const;

 private:
  struct Entry {
    std::string_view id;
    const Glyph* glyph = nullptr;
    bool cleared = false;
    std::string_view source;

    Match match() const;
  };
  struct Wording {
    std::string_view sensor_type;
    std::string_view text;
    Entry entry;
  };

  std::unordered_map<std::string, Entry> by_id_;
  std::unordered_map<std::string_view, Entry> by_terms_;
  std::vector<Wording> wordings_;
};

}  // namespace backstay
