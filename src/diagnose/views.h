#pragma once

#include <string>

#include "diagnose/diagnosis.h"
#include "view/page.h"

namespace backstay {

// The document backstay.diagnosis/1.
std::string to_json(const Diagnosis& diagnosis);

// The first incident in full and a line for each of the next few, so that it fits one screen; or `all` in
// full.
void write_report(Page& page, const Diagnosis& diagnosis, bool all);

std::string_view to_string(Confidence confidence);

}  // namespace backstay
