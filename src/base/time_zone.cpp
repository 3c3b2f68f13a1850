#include "base/time_zone.h"

#include <absl/time/time.h>

namespace backstay {

Result<FromLocal> load_time_zone(const std::string& name) {
  absl::TimeZone zone;
  if (name == "local") {
    zone = absl::LocalTimeZone();
  } else if (!absl::LoadTimeZone(name, &zone)) {
    return fail("unknown time zone \"{}\"; give a name such as Europe/Berlin, or \"local\"", name);
  }
  return [zone](Time local) {
    const Civil c = to_civil(local);
    const absl::Time time =
        absl::FromCivil(absl::CivilSecond(c.year, c.month, c.day, c.hour, c.minute, c.second), zone);
    return Time(Duration(absl::ToUnixMicros(time) + c.microsecond));
  };
}

}  // namespace backstay
