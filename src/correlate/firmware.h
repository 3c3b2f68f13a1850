#pragma once

#include <map>
#include <string>

#include "formats/json.h"

namespace backstay {

// What Redfish's UpdateService/FirmwareInventory says of one host.
struct Firmware {
  bool recognised = false;  // the documents are of this kind, even if they hold only links
  // Of the images that run, by a name for the part that is the same on every host of a model.
  std::map<std::string, std::string> versions;
};

// Takes members, expanded collections and arrays of either. Adds to what `firmware` holds already.
void read_firmware(const Json& documents, Firmware& firmware);

}  // namespace backstay
