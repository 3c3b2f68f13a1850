#pragma once

#include <vector>

#include "catalog/catalog.h"
#include "correlate/inventory.h"
#include "diagnose/diagnosis.h"
#include "diagnose/story.h"

namespace backstay {

// From stories whose dates are complete to the incidents, most important first. It reads nothing.
void analyse(std::vector<Story>& stories, const Inventory& inventory, const Catalog& catalog,
             Diagnosis& diagnosis);

}  // namespace backstay
