#pragma once

#include <vector>

#include "logs/bmc_entry.h"
#include "logs/reader.h"

namespace backstay {

// Dell's "racadm getsel" (blocks of "Key: value") and "racadm lclog view" (blocks of "Key = value").
class RacadmReader final : public Reader {
 public:
  using Reader::Reader;

  bool claim(const Line& line) override;
  void finish() override { emit_oldest_first(entries_, context()); }

  static bool starts_entry(std::string_view text);

 private:
  std::vector<BmcEntry> entries_;
  bool in_entry_ = false;
};

}  // namespace backstay
