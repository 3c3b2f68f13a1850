// The stand-ins for libnvidia-ml.so.1 and libdcgm.so.4 show eight healthy H100s. To use them:
//
//   BACKSTAY_STAND_IN=steer.txt backstay check --driver-root build/stand_ins
//
// The file need not exist, and is read again at each reading and each glance. It has a setting on each line,
// and the last of a name wins. After "gpu N" a setting is about that GPU alone, else about all.
//
//   gpus 4                  how many there are
//   driver 535.104.05
//   init 9                  the status of nvmlInit: 9 no driver, 18 mismatch, 4 no permission
//   gpu 3 temperature_c 91  any value by its name in src/gpu/keys.h; also bus_id and fabric_health_mask.
//                           NVLink's counters are those of link 0, and fabric_error is a status
//   gpu 3 power_w absent    not supported; "error 999" gives that status
//   gpu 3 lost 1            its calls fail with "GPU is lost"; reset_required likewise
//   gpu 3 handle 999        the status of asking for its handle
//   gpu 3 unlisted 1        the driver no longer counts it
//   gpu 3 xid 79            an event, once for each such line. A rise of ecc_uncorrected,
//                           remap_pending or remap_failed is an event too
//   events 0                there are none
//   gpu 3 process 4242      a line for each; "process 4242 2" is on GPU instance 2
//   gpu 3 mig 1             it has the GPU instances 1 and 2. With "root 0", only they list their processes
//   nvlink_generation 5     3, 4 or 5: which fields count errors. nvlinks_asleep and
//                           nvlinks_without_traffic are lists like nvlinks_down
//   pcie_counter_bits 32    the byte counters are narrow
//   gpu 3 hang any          until the line goes. In place of "any", the name of one function
//   gpu 3 crash any         likewise
//   missing NAME...         these functions answer "function not found"
//   trace FILE              each call's name and process id are added to the file
//
// old/libnvidia-ml.so.1 does not even export what driver 450 lacked.
//
// DCGM finds no host engine unless told to. It knows fields by number, and shares gpus, temperature_c,
// power_w, bus_id, uuid and model:
//
//   dcgm 1                  an engine answers; "dcgm_address HOST" makes it answer only there
//   gpu 3 field_311 2       a field's value, or "blank"
//   gpu 3 field_230 79      an Xid, stamped dcgm_offset_s (default 1) after the line was first seen
//   dcgm_last_field 500     the engine knows no field above this
//   dcgm_hang any           and dcgm_crash, as above
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stand_in {

inline constexpr int kMostGpus = 32;
inline constexpr int kAll = -1;

// Returns whether the file has changed.
bool refresh();

// Empty if it is not set and has no default.
const std::string& setting(int gpu, std::string_view name);
double number(int gpu, std::string_view name);
// Of the lines with that name about that GPU alone.
const std::vector<std::string>& every(int gpu, std::string_view name);
// Whether the setting, a list with commas or spaces, holds the word.
bool lists(int gpu, std::string_view name, std::string_view word);

// Traces the call, and hangs or crashes if the setting `prefix` + "hang" or "crash" says so.
void misbehave(int gpu, const char* function, const std::string& prefix = "");

}  // namespace stand_in
