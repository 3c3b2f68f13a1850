#pragma once

#include <vector>

#include "base/time_zone.h"
#include "diagnose/story.h"

namespace backstay {

// Completes the dates of all sources, and gives each that has dates a shift of zero.
//
// A stamp with no year was dated by its file, whose time is often just that of the copy. If another year puts
// such sources beside those that state theirs, they are moved there. Stamps with no zone go through
// `from_local`, if given.
void complete_dates(std::vector<Story>& stories, const FromLocal& from_local);

}  // namespace backstay
