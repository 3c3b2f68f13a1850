#pragma once

#include <vector>

#include "diagnose/read_sources.h"

namespace backstay {

// Orders and names the files of digests, and any logs beside them, as one reading of all the logs would have.
// Drops files that come twice, and warns of missing parts. The order in which they came makes no difference.
void arrange_as_raw_logs(std::vector<FileSources>& files);

// Drops what digests hold of `others`: an inventory may have lain among the logs.
void leave_out(const Inputs& others, std::vector<FileSources>& files);

}  // namespace backstay
