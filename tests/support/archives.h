#pragma once

#include <archive.h>

#include <string>
#include <utility>
#include <vector>

namespace backstay {

// Names and contents.
using Members = std::vector<std::pair<std::string, std::string>>;

// An archive of at most 4 MB, in one of libarchive's ARCHIVE_FORMAT_ and ARCHIVE_FILTER_ kinds.
std::string packed(const Members& members, int format, int filter);

}  // namespace backstay
