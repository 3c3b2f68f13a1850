#pragma once

#include <vector>

#include "diagnose/group.h"

namespace backstay {

// Whether the host gave collect no answer.
bool did_not_answer(const Story& story);

// Takes out the groups that are only of such hosts. Their time is that of the asking, not of a failure.
std::vector<Group> take_unanswered(std::vector<Group>& groups);

// A host that went down in an incident and did not answer later is that incident's. The others stay groups
// of their own.
void put_back_unanswered(const std::vector<Group>& unanswered, std::vector<Group>& groups,
                         const std::vector<Story>& stories);

}  // namespace backstay
