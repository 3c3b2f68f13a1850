#pragma once

#include <optional>
#include <vector>

#include "diagnose/story.h"

namespace backstay {

// The time from a BMC's power-on entry to the kernel's start. The defaults allow for any server's self-test.
struct BootDelay {
  Duration usual = std::chrono::minutes(2);
  Duration least = std::chrono::seconds(-30);
  Duration most = std::chrono::minutes(12);
};

// Narrows the defaults to what most of the fleet shows, if it agrees.
BootDelay learn_boot_delay(const std::vector<Story>& stories);

// When a BMC saw its host start, by its own clock.
std::vector<Time> bmc_boots(const Source& bmc);

// How many of the host's boots the BMC saw, if `shift` is added to its clock.
int shared_boots(const std::vector<Time>& bmc, const std::vector<Time>& host, Duration shift,
                 const BootDelay& delay);

// The shifts that would make one of the last boots on each side the same; those that match the most boots
// first, then the newest.
std::vector<Duration> shifts_by_boots(const std::vector<Time>& bmc, const std::vector<Time>& host,
                                      const BootDelay& delay);

}  // namespace backstay
