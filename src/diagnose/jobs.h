#pragma once

#include <vector>

#include "catalog/catalog.h"
#include "correlate/inventory.h"
#include "diagnose/diagnosis.h"
#include "diagnose/group.h"

namespace backstay {

// Explains each failure of a job, as part of the incident of the fault that caused it or as an incident of
// its own. The diagnosis' first incidents must be those of `groups`, in the same order.
void add_job_failures(const std::vector<Story>& stories, const Inventory& inventory,
                      const std::vector<Group>& groups, const Catalog& catalog, Diagnosis& diagnosis);

}  // namespace backstay
