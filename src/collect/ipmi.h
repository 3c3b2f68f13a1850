#pragma once

#include <string>
#include <string_view>

#include "collect/bmc.h"
#include "collect/bundle.h"
#include "collect/note.h"

namespace backstay {

// Saves a BMC's event log into the host's folder, through ipmitool over the network.
HostNote collect_by_ipmi(const BmcAddress& address, const Credentials& credentials, const Deadline& deadline,
                         Bundle& bundle, const std::string& folder);

// From what "ipmitool sel time get" has just printed in the C locale. `file` holds the log.
void note_sel_time(std::string_view output, std::string_view file, HostNote& note);
// From "ipmitool mc info".
void note_bmc_facts(std::string_view output, HostNote& note);

}  // namespace backstay
