#pragma once

#include "cli/command.h"
#include "diagnose/diagnose.h"

namespace backstay {

inline constexpr Option kPathsOption{.name = "PATH",
                                     .help = "Log files, folders or archives; - for standard input",
                                     .count = Option::Count::kAtLeastOne};
inline constexpr Option kTimeZoneOption{
    .name = "--timezone",
    .value = "ZONE",
    .help = "The zone of timestamps that name none, such as Europe/Berlin or local (default: UTC)"};

Command diagnose_command();

// Empty if --timezone was not given.
[[nodiscard]] Result<FromLocal> time_zone_of(const Arguments& arguments);

// Diagnoses with progress on a terminal, by the options --threads, --timezone and --catalog.
[[nodiscard]] Result<Diagnosis> diagnose_as_asked(DiagnoseRequest request, const Arguments& arguments,
                                                  const Console& console);
// By the options --json and --all.
void print_diagnosis(const Diagnosis& diagnosis, const Arguments& arguments, const Console& console);

}  // namespace backstay
