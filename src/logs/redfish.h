#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "formats/json.h"
#include "logs/bmc_entry.h"

namespace backstay {

// Appends the entries of a Redfish log: a collection, an array of entries or of pages, or one entry. False if
// the document is none of these. `line_of` turns an offset in the document into a line of its file.
bool read_redfish(const Json& document, const std::function<std::uint64_t(std::size_t)>& line_of,
                  std::vector<BmcEntry>& entries, RecordSink& sink);

}  // namespace backstay
