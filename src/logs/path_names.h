#pragma once

#include <string_view>

namespace backstay {

// A name that is plainly a log's, a job's, a stream's or a folder of them: "syslog.1", "slurm-1234.out",
// "logs".
bool is_generic_name(std::string_view name);

// A word that says which of a host's logs this is, and so may stand beside its name: "sel", "idrac".
bool is_source_word(std::string_view word);

// "n1-sel" for "n1-sel.txt.1.gz".
std::string_view without_extensions(std::string_view name);

// What could be a host in the name of a file or folder: "n1" for "n1-sel.txt" or "dmesg_n1.log". May be
// empty.
std::string_view host_in_name(std::string_view name);

// The host that one path suggests, with nothing else to go by. May be empty.
std::string_view host_in_path(std::string_view path);

}  // namespace backstay
