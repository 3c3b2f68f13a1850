#pragma once

#include <vector>

#include "cli/command.h"
#include "diagnose/diagnose.h"

namespace backstay {

std::vector<Option> job_options();

// Adds what it gathered to the request's paths. The folder must outlive the diagnosis.
[[nodiscard]] Result<std::optional<TemporaryFolder>> gather_job_if_asked(DiagnoseRequest& request,
                                                                         const Arguments& arguments,
                                                                         const Console& console);

}  // namespace backstay
