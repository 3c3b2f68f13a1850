#pragma once

#include "logs/reader.h"

namespace backstay {

// `fields` are those of one job, node or pod, by the scheduler's own names in lower case.
bool is_scheduler_entry(const Values& fields);
// Anything else becomes a record with no meaning.
void emit_scheduler_entry(const Line& line, const Values& fields, const StreamContext& context);

}  // namespace backstay
