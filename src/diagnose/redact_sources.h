#pragma once

#include <string>
#include <vector>

#include "correlate/inventory.h"
#include "diagnose/read_sources.h"
#include "diagnose/story.h"
#include "redact/redactor.h"

namespace backstay {

// Redacts all that the analysis will see, so that no view of its result can leak. Keeps the stories in the
// order of their hosts' names.
void redact(std::vector<Story>& stories, Inventory& inventory, std::vector<std::string>& warnings,
            Redactor& redactor);

// Redacts all that a digest will hold.
void redact(std::vector<FileSources>& files, Redactor& redactor);

// Teaches the hosts that diagnose would find in these files, and whatever else their sources give away.
void learn_from(std::vector<FileSources>& files, Redactor& redactor);

}  // namespace backstay
