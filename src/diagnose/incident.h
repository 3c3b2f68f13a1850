#pragma once

#include <vector>

#include "diagnose/attributes.h"
#include "diagnose/clues.h"
#include "diagnose/diagnosis.h"
#include "diagnose/group.h"

namespace backstay {

// The finished account of a group: who, why, the evidence and the words. With no attributes, no common cause
// is sought.
Incident make_incident(const Group& group, const Clues& clues, const std::vector<Story>& stories,
                       const Attributes* attributes);

}  // namespace backstay
