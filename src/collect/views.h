#pragma once

#include <string>

#include "collect/collect.h"
#include "view/page.h"

namespace backstay {

// `path` is the bundle's.
std::string to_json(const Collection& collection, const std::string& path);
void write_report(Page& page, const Collection& collection, const std::string& path);

}  // namespace backstay
