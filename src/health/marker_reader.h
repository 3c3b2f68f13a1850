#pragma once

#include <string>
#include <vector>

#include "health/sensor.h"
#include "os/file_version.h"
#include "records/injection_marker.h"

namespace backstay::health {

// Puts the node's markers among its readings. It is no sensor, because it must look after them all: a marker
// is written before its fault, so no fault is then seen without it. The setup must outlive it.
class MarkerReader {
 public:
  explicit MarkerReader(const SensorSetup& setup);

  // `last` is what was judged before. While no folder changes, this costs one stat of each.
  void add_to(Readings& readings, const Readings& last);

 private:
  struct Folder {
    std::string path;
    FileVersion version;
    std::vector<InjectionMarker> markers;
  };

  static void refresh(Folder& folder, Time now);
  void carry_latched(const Readings& last, Readings& readings) const;

  const SensorSetup& setup_;
  std::vector<Folder> folders_;
};

}  // namespace backstay::health
