#pragma once

#include <string>
#include <string_view>

namespace backstay {

// A PCI address in the spelling of base/pci.h; any other name as it is. 0000:00:00.0 is what hardware reports
// when it does not know the source, so that gives nothing.
std::string canonical_component(std::string_view name);

// The part that a BMC's free text names, in one spelling for all vendors; or nothing.
std::string component_in(std::string_view text);

}  // namespace backstay
