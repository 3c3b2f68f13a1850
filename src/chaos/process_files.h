#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "os/system_files.h"

// What /proc shows of a process. All is empty once it has ended, or where it is another user's.
namespace backstay::chaos {

std::string process_file(const SystemFiles& files, int pid, std::string_view name);
// From a line such as "mnt_id:\t25" of its status or fdinfo; 0 if there is none.
std::uint64_t number_named(std::string_view text, std::string_view name, int base = 10);

struct OpenFile {
  std::string number;
  std::string link;  // "/data/model.pt", "socket:[123]"
};
// It touches none of them, since one may hang on its server.
std::vector<OpenFile> open_files_of(const SystemFiles& files, int pid);

struct OpenMode {
  bool writes = false;
  bool appends = false;
  std::uint64_t mount = 0;  // its id in mountinfo
};
OpenMode open_mode_of(const SystemFiles& files, int pid, const OpenFile& file);

// Whether it has the variable by which a job opts in, with any value.
bool is_of_a_job(const SystemFiles& files, int pid);
// `backstay chaos` and what that has started, such as a measure's command; but not a job.
bool is_of_chaos(const SystemFiles& files, int pid);

}  // namespace backstay::chaos
