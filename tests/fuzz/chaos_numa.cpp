#include "fuzz/chaos_numa.h"

#include "chaos/numa_harm.h"
#include "chaos/numa_pinning.h"
#include "chaos/numa_residents.h"
#include "fuzz/parts.h"
#include "os/cgroups.h"
#include "os/files.h"

namespace backstay {
namespace {

void read_as_numa_files(std::string_view bytes) {
  using namespace chaos::numa;
  const auto folder = TemporaryFolder::create().value();
  const auto put = [&](const std::string& path, std::string_view text) {
    require(write_file(folder.path() + path, text).has_value(), "the input can be stored");
  };
  for (const auto* name :
       {"online", "has_memory", "has_cpu", "node0/distance", "node0/meminfo", "node0/vmstat"})
    put(fmt::format("/sys/devices/system/node/{}", name), bytes);
  for (const auto* name : {"12/stat", "12/numa_maps", "12/cgroup", "self/mounts"})
    put(fmt::format("/proc/{}", name), bytes);
  put("/proc/sys/vm/min_free_kbytes", "1024");
  const auto files = SystemFiles::under(folder.path()).value();
  std::ignore =
      std::tuple(spare_bytes(files, 0), cgroups_of(files, "12", "cpuset"), cpu_ticks_of(files, {12}));
  if (const auto far = farthest_from(files, 0)) require(*far != 0, "the farthest node is another");
  if (const auto found = displacement_of(files, {12}, 0))
    require(pages_displaced(*found, *found) == 0, "with no change there is no hit");
}

}  // namespace

void fuzz_chaos_numa(std::string_view bytes) {
  using namespace chaos::numa;
  const Numbers numbers = numbers_in(bytes);
  require(numbers_in(list_of(numbers)) == numbers, "a list is written as it was read");
  std::ignore =
      std::tuple(is_confined(bytes, bytes, 1, {2, 3}), pinning_text(pinning_in(std::string(bytes))));
  read_as_numa_files(bytes);
}

}  // namespace backstay
