#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace backstay {

// What `chaos` leaves on a node before a fault, so that what the fault causes is not taken for a real one.
// docs/chaos-markers.md has the format.
struct InjectionMarker {
  std::string id;    // of the run
  std::string kind;  // "dcgm.xid"
  Time start;
  Time end;  // the latest at which it can be undone; written again once it has been
  // As findings name them: a PCI address, "mlx5_0/1", "/scratch". None means any.
  std::vector<std::string> components;
  std::vector<std::string> glyphs;  // starts of names, such as "ib."; none means any on those components

  bool operator==(const InjectionMarker&) const = default;

  // Whether it may have caused something between these times: a fault's effects outlast its undo a little.
  bool overlaps(Time from, Time until) const;
  // With neither components nor glyphs it names nothing.
  bool names(std::string_view component, std::string_view glyph) const;
};

inline constexpr std::string_view kRootsChaosFolder = "/var/lib/backstay-chaos";
inline constexpr std::string_view kMarkersFolder = "/markers";  // within a state folder

// $BACKSTAY_CHAOS_STATE; else /var/lib/backstay-chaos for root, and ~/.local/state/backstay/chaos/HOST for
// others.
std::string chaos_state_folder();

// Durably, under that folder. It replaces the marker with its id, and removes those that are long past.
[[nodiscard]] Result<void> write_injection_marker(const InjectionMarker& marker);
// The newest in a folder of markers, oldest first. What cannot be read is left out, so its fault counts as
// real.
std::vector<InjectionMarker> read_injection_markers(const std::string& folder);

std::string injection_marker_json(const InjectionMarker& marker);
[[nodiscard]] Result<InjectionMarker> parse_injection_marker(std::string_view text);

}  // namespace backstay
