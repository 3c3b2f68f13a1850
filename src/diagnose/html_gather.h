#pragma once

#include <set>
#include <vector>

#include "catalog/catalog.h"
#include "diagnose/attributes.h"
#include "diagnose/clues.h"
#include "diagnose/diagnosis.h"

namespace backstay {

inline constexpr std::size_t kMaxIncidentsShown = 40;
// Failure rates and the map each take a pass over the whole fleet, so only the first incidents get them.
inline constexpr std::size_t kMaxIncidentsCharted = 3;

std::vector<Track> find_tracks(const Group& group, const Clues& clues, const std::set<std::size_t>& silent,
                               const std::vector<Story>& stories);

// Fills in the rest of what html_data.h describes, once the incidents are in their final order.
void gather_charts(Diagnosis& diagnosis, const std::vector<Story>& stories, const Attributes& attributes,
                   const Catalog& catalog);

}  // namespace backstay
