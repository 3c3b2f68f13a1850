#include "redact/words.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/text.h"
#include "catalog/built_in.h"

namespace backstay {
namespace {

using Words = std::set<std::string, std::less<>>;

Words words(std::string_view list) {
  const auto parts = split(list, ' ');
  return {parts.begin(), parts.end()};
}

void add_words(std::string_view text, Words& all) {
  std::string word;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    const bool is_escaped = i > 0 && text[i - 1] == '\\';
    if (i < text.size() && is_letter(text[i]) && !is_escaped) {
      word += to_lower(text[i]);
    } else if (!word.empty()) {
      all.insert(std::exchange(word, {}));
    }
  }
}

// What the readers and the rules go by.
Words vocabulary() {
  Words all = words(
      "jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun utc gmt true false none "
      "null the and for from not with was has all new old any info warn warning debug notice critical "
      "log logs txt json csv out err tar zip var tmp usr bin lib etc opt srv dev run sys proc src mnt home "
      "scratch data shared syslog messages dmesg journal console kernel systemd sshd cron sudo session "
      "linux ubuntu debian python torch pytorch nccl cuda gloo nvidia amd intel dell hpe lenovo mellanox "
      "slurm srun sbatch sacct ray mpirun kubectl pod job jobs step task rank node nodes host hosts user "
      "users name message members created severity entries id state status reason time timestamp version "
      "serial master worker server client head login admin main default batch extern compute control "
      "storage switch port link train training test model file line traceback exception "
      "failures root cause exitcode iteration loss idle active down drain sensor asserted deasserted "
      "bridge bus device controller memory rack vendor bios firmware stdin stdout stderr");
  for (const CatalogFile& file : built_in_catalog_files()) {
    for (const auto line : split(file.text, '\n')) {
      const auto text = trim(line);
      const bool is_row = file.name.ends_with(".tsv") && file.name != "sources.tsv" && !text.starts_with('#');
      if (is_row || text.starts_with("words:") || text.starts_with("pattern:")) add_words(text, all);
    }
  }
  return all;
}

}  // namespace

bool is_ordinary_word(std::string_view word) {
  static const Words known = vocabulary();
  if (std::ranges::none_of(word, is_letter)) return true;
  if (word.size() <= 2 && (!has_digit(word) || std::ranges::all_of(word, is_hex))) return true;
  return known.contains(word);
}

bool is_device_name(std::string_view word) {
  static const Words models =
      words("a100 a800 b100 b200 b300 gb200 gb300 gh200 h100 h200 h800 l40 v100 x86_64");
  static const Words stems = words(
      "gpu cpu rank node host eth eno ens ib bond mlx mlx4_ mlx5_ hfi1_ nvme nvidia nvswitch psu ps fan dimm "
      "mc "
      "port link numa slot socket core bank cuda ipv ext md loop tty ssh sha python");
  const auto stem = word.substr(0, word.find_last_not_of("0123456789") + 1);
  const auto number = word.substr(stem.size());
  const bool is_padded = number.size() > 1 && number.front() == '0';
  return models.contains(word) ||
         (!number.empty() && number.size() <= 2 && !is_padded && stems.contains(stem));
}

bool is_common_name(std::string_view word) {
  static const Words known = words(
      "localhost localhost.localdomain localdomain root nobody daemon system sys bin adm sync sshd syslog "
      "slurm "
      "munge nvidia-persistenced none null unknown n/a na true false not default to specified "
      "available iblinkinfo ibqueryerrors ibnetdiscover ibstat sacct squeue sinfo scontrol dmidecode");
  return known.contains(word);
}

bool is_top_level_domain(std::string_view label) {
  static const Words known = words(
      "com org edu gov mil net int io ai cloud local internal lan corp cluster intra intranet test example "
      "at au be br ca ch cn cz de dk es eu fi fr hk ie il in it jp kr nl no nz pt ru sa se sg tw uk us za");
  return known.contains(label);
}

bool is_public_domain(std::string_view name) {
  static const Words known = words(
      "nvidia.com mellanox.com amd.com intel.com dell.com hpe.com lenovo.com supermicro.com pytorch.org "
      "python.org github.com kernel.org dmtf.org freedesktop.org gnu.org debian.org ubuntu.com redhat.com "
      "schedmd.com open-mpi.org k8s.io kubernetes.io docker.io nvcr.io ray.io readthedocs.io w3.org ntp.org "
      "rsyslog.com openssh.com");
  for (; contains(name, "."); name.remove_prefix(name.find('.') + 1)) {
    if (known.contains(name)) return true;
  }
  return false;
}

}  // namespace backstay
