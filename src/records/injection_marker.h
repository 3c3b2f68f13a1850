#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace backstay {

// What `chaos` leaves on a node before a fault, so that what the fault causes is not taken for a real one.
struct InjectionMarker {
  std::string id;    // of the run
  std::string kind;  // "dcgm.xid"
  Time start;
  Time end;  // the latest at which it can be undone; written again once it has been
  // As findings name them: a PCI address, "mlx5_0/1", "/scratch". None means any.
  std::vector<std::string> components;
  std::vector<std::string> glyphs;  // starts of names, such as "ib."; none means any on those components
};

// $BACKSTAY_CHAOS_STATE; else /var/lib/backstay-chaos for root, and ~/.local/state/backstay/chaos for others.
std::string chaos_state_folder();

// Durably, under that folder. It replaces the marker with its id, and removes those that are long past.
[[nodiscard]] Result<void> write_injection_marker(const InjectionMarker& marker);

}  // namespace backstay
