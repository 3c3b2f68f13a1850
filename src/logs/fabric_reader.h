#pragma once

#include <optional>

#include "logs/fabric_tools.h"
#include "logs/reader.h"

namespace backstay {

// The logs of OpenSM and Fabric Manager, and the output of the InfiniBand tools.
class FabricReader final : public Reader {
 public:
  using Reader::Reader;

  bool claim(const Line& line) override;
  // Whether a line is plainly of this format.
  static bool recognises(std::string_view text);

 private:
  bool claim_opensm(const Line& line);
  bool claim_fabric_manager(const Line& line);

  FabricToolParser tools_;
  std::optional<Time> last_logged_;  // by OpenSM, which gives no year
};

// What follows the stamp in each log. The stamps pass for syslog's and dmesg's, so the text reader asks.
bool is_opensm_tail(std::string_view after_stamp);
bool is_fabric_manager_tail(std::string_view after_stamp);

}  // namespace backstay
