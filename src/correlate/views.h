#pragma once

#include <string>
#include <vector>

#include "correlate/common_cause.h"
#include "correlate/correlation.h"
#include "formats/json_writer.h"
#include "view/page.h"

namespace backstay {

// "nic_firmware = 28.41.1000 and kernel = 6.8.0-45"
std::string to_string(const Where& where);

// The array that is the value of "common_causes".
void write_json(JsonWriter& json, const std::vector<CommonCause>& causes);

// A field labelled "Common", of about six lines, for a report that must fit a screen. Nothing if there is no
// cause.
void write_causes(Page& page, const std::vector<CommonCause>& causes);

// The document backstay.correlation/1.
std::string to_json(const Correlation& correlation);
// Every cause, with all that is known of it.
void write_correlation(Page& page, const Correlation& correlation);

}  // namespace backstay
