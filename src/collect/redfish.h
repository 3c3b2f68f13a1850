#pragma once

#include <string>

#include "collect/bmc.h"
#include "collect/bundle.h"
#include "collect/note.h"

namespace backstay {

// Finds a BMC's logs and saves each, with its pages joined, into the host's folder. Notes its clocks and
// firmware.
HostNote collect_by_redfish(const BmcAddress& address, const BmcAccess& access, const Deadline& deadline,
                            Bundle& bundle, const std::string& folder);

}  // namespace backstay
