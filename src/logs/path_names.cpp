#include "logs/path_names.h"

#include <algorithm>
#include <string>
#include <unordered_set>

#include "base/hosts.h"
#include "base/text.h"

namespace backstay {
namespace {

constexpr auto kNone = std::string_view::npos;
constexpr std::string_view kJoints = ".-_ ";

using Words = std::unordered_set<std::string_view>;

Words words(std::string_view list) {
  const auto parts = split(list, ' ');
  return {parts.begin(), parts.end()};
}

bool is_extension(std::string_view word) {
  static const Words known =
      words("log txt text out err json jsonl ndjson csv tsv md export gz tgz zst xz txz bz2 tar zip old bak");
  return known.contains(lower(word));
}

// "rank" for "rank0".
std::string stem_of(std::string_view word) {
  return lower(word.substr(0, word.find_last_not_of("0123456789") + 1));
}

// Words that are generic alone, but that sites also number their hosts by: "train-001", "data01".
bool can_name_hosts(std::string_view word) {
  static const Words known =
      words("train training data test cluster fleet system sys os agent user nodes hosts home boot ras");
  return known.contains(stem_of(word));
}

bool is_generic_word(std::string_view word) {
  static const Words known = words(
      "nvidia bug report smi var tmp current previous last latest all merged combined pdsh clush dshbak "
      "slurm "
      "slurmd slurmstepd slurmctld sbatch srun job jobs rank run attempt step task output error errors stdin "
      "dev fd "
      "proc self systems daemon auth cron debug audit secure kubelet containerd kubectl nccl torchrun opensm "
      "keylime "
      "verifier event events entries page platformlog faultlog logservices list inventory firmware answer "
      "expected "
      "readme notes bundle archive incident crash capture collected section sample my edac mce aer xid vvv "
      "nn q x query trace mpirun ray driver paste sacct sinfo scontrol squeue iblinkinfo ibqueryerrors pods "
      "describe fr flight recorder ibnetdiscover ibstat fabric nvlink");
  const std::string stem = stem_of(word);
  return stem.empty() || is_digit(stem.front()) || is_extension(stem) || is_source_word(stem) ||
         can_name_hosts(stem) || known.contains(stem);
}

bool is_address(std::string_view name) {
  return name.find_first_not_of("0123456789.") == kNone && std::ranges::count(name, '.') == 3;
}

// As against a description, such as the "lspci-vvv" of "n1.lspci-vvv".
bool is_domain(std::string_view text) {
  return std::ranges::none_of(text, [](char c) { return is_upper(c) || c == '_'; }) &&
         !is_source_word(text.substr(0, text.find_first_of(kJoints)));
}

// The marks of rotation: "syslog.1", "messages-20260303".
bool is_rotation(char joint, std::string_view word) {
  return parse_u64(word) &&
         ((joint == '.' && word.size() <= 3) || (word.size() >= 8 && word.starts_with("20")));
}

}  // namespace

bool is_source_word(std::string_view word) {
  static const Words known = words(
      "log logs syslog messages dmesg kmsg kern kernel journal journalctl journald console pstore sel elist "
      "ipmi "
      "ipmitool freeipmi bmc idrac ilo xcc redfish racadm getsel lclog iml eventlog lspci mcelog "
      "fabricmanager "
      "sosreport stdout stderr");
  return known.contains(lower(word));
}

bool is_generic_name(std::string_view name) {
  if (is_address(name)) return false;
  const auto first = name.substr(0, name.find_first_of(kJoints));
  if (can_name_hosts(first) && has_digit(name) &&
      name.find_first_not_of("0123456789-", first.size()) == kNone)
    return false;
  while (!name.empty()) {
    const auto word = name.substr(0, name.find_first_of(kJoints));
    if (!is_generic_word(word)) return false;
    name.remove_prefix(std::min(word.size() + 1, name.size()));
  }
  return true;
}

std::string_view without_extensions(std::string_view name) {
  for (auto joint = name.find_last_of(kJoints); joint != kNone && !is_address(name);
       joint = name.find_last_of(kJoints)) {
    const auto word = name.substr(joint + 1);
    if (!(name[joint] == '.' && is_extension(word)) && !is_rotation(name[joint], word)) break;
    name = name.substr(0, joint);
  }
  return name;
}

std::string_view host_in_name(std::string_view name) {
  const bool is_job_output = name.ends_with(".out") || name.ends_with(".err");
  name = without_extensions(name);
  if (is_job_output && can_name_hosts(name.substr(0, name.find_first_of(kJoints)))) return {};
  if (const auto dot = name.find('.');
      dot != kNone && !is_generic_name(name.substr(0, dot)) && !is_domain(name.substr(dot + 1))) {
    name = name.substr(0, dot);
  }
  while (name.find_first_of(kJoints) != kNone) {
    const auto first = name.find_first_of(kJoints);
    const auto last = name.find_last_of(kJoints);
    if (const auto report = name.find("nvidia-bug-report"); report != kNone) {
      name = report > 0 ? name.substr(0, report - 1) : name.substr(std::min<std::size_t>(18, name.size()));
    } else if (is_source_word(name.substr(last + 1))) {
      name = name.substr(0, last);
    } else if (is_source_word(name.substr(0, first))) {
      name = name.substr(first + 1);
    } else {
      break;
    }
  }
  return is_host_name(name) && !is_generic_name(name) ? name : std::string_view();
}

std::string_view host_in_path(std::string_view path) {
  const auto parts = split(path, '/');
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (const auto host = host_in_name(*part); !host.empty()) return host;
  }
  return {};
}

}  // namespace backstay
