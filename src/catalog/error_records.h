#pragma once

#include <string_view>

#include "catalog/message.h"

namespace backstay {

// The kernel's records of hardware errors, whose meaning is in their fields. Each of these leaves the match
// as it is where the text lacks the fields.

// "CPU 57: Machine Check Exception: 5 Bank 0: b200000000030005 ..."
void decode_machine_check(std::string_view text, const Glyphs& glyphs, Match& match);
// "{1}[Hardware Error]: event severity: fatal ... section_type: PCIe error ..."
void decode_apei(std::string_view text, const Glyphs& glyphs, Match& match);

}  // namespace backstay
