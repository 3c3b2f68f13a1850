#include "topology/gpu_matrix.h"

#include <algorithm>

#include "base/text.h"
#include "logs/scanner.h"
#include "topology/layout_sources.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

using Words = std::vector<std::string>;

// Without the codes that underline the heading, whose escape character a paste may lose or spell out.
Words words_of(std::string_view line) {
  std::string plain(line.substr(0, 64 << 10));
  for (const auto* code : {"\x1B", "^[", "\\x1b", "\\033", "␛", "�", "[4m", "[0m", "#"})
    plain = replace_all(plain, code, " ");
  Words words;
  for (Scanner s{trim(plain)}; !s.rest.empty(); s.rest = trim_left(s.rest))
    words.emplace_back(s.take_while([](char c) { return !is_space(c); }));
  return words;
}

std::optional<unsigned> gpu_index(std::string_view word) {
  const auto index = word.starts_with("GPU") ? parse_u64(word.substr(3)) : std::nullopt;
  return index && *index < kMostDevices ? std::optional<unsigned>(*index) : std::nullopt;
}

std::optional<int> distance_named(std::string_view word) {
  if (word == "X") return kSameDevice;
  if (word.starts_with("NV") && parse_u64(word.substr(2))) return kOverNvlink;
  if (word == "PIX") return kOverOneSwitch;
  if (word == "PXB") return kOverSwitches;
  if (word == "PHB") return kOverHostBridge;
  if (word == "NODE") return kWithinNuma;
  if (word == "SYS" || word == "SOC" || word == "N/A") return kAcrossNuma;  // old drivers say SOC
  return std::nullopt;
}

// The devices that a heading names; none if it is no heading. A paste may have lost the tabs between them.
Words columns_of(const Words& words) {
  Words columns;
  if (words.size() > 1 && distance_named(words[1])) return {};
  for (const std::string& word : words) {
    Scanner s{word};
    while ((s.rest.starts_with("GPU") || s.rest.starts_with("NIC")) && is_digit(s.peek(3))) {
      columns.emplace_back(s.take(3));
      columns.back() += s.take_while(is_digit);
    }
    if (s.rest == "CPU" || s.rest == "NUMA" || s.rest == "GPU") break;
    if (!s.rest.empty()) columns.emplace_back(s.rest);
  }
  return !columns.empty() && gpu_index(columns.front()) ? columns : Words();
}

// "0-19,40-59"; none for N/A.
Result<std::vector<unsigned>> numbers_in(std::string_view list) {
  std::vector<unsigned> numbers;
  if (list == "N/A") return numbers;
  for (const auto range : split(list, ',')) {
    const auto first = parse_u64(range.substr(0, range.find('-')));
    const auto last = parse_u64(range.substr(range.find('-') + 1));
    if (!first || !last || *last < *first || *last >= kMostCpus || numbers.size() > kMostCpus)
      return fail("expected an affinity such as 0-19,40-59, found \"{}\"", excerpt(list));
    for (auto number = *first; number <= *last; ++number) numbers.push_back(static_cast<unsigned>(number));
  }
  return numbers;
}

Result<void> read_affinities(Words words, std::size_t headings, GpuMatrix::Row& row) {
  // In a container the CPUs can be blank.
  if (!words.empty() && words.size() < headings && parse_u64(words.front()))
    words.insert(words.begin(), "N/A");
  words.resize(2, "N/A");
  const auto cpus = numbers_in(words[0]);
  const auto numas = numbers_in(words[1]);
  if (!cpus || !numas) return fail(cpus ? numas.error() : cpus.error());
  row.cpus = *cpus;
  if (!numas->empty()) row.numa = numas->front();  // any others are memory without processors
  return {};
}

class MatrixReader {
 public:
  explicit MatrixReader(const Words& heading)
      : columns_(columns_of(heading)),
        affinities_(std::ranges::count(heading, "Affinity") + std::ranges::count(heading, "ID")) {
    const auto first_nic = std::ranges::find_if(columns_, [](const auto& name) { return !gpu_index(name); });
    matrix_.nics.assign(first_nic, columns_.end());
  }

  std::size_t gpus() const { return columns_.size() - matrix_.nics.size(); }

  Result<void> add(const Words& words) {
    if (words.size() == 2 && words[0].starts_with("NIC") && words[0].ends_with(':'))
      std::ranges::replace(matrix_.nics, words[0].substr(0, words[0].size() - 1), words[1]);
    const auto index = words.empty() ? std::nullopt : gpu_index(words[0]);
    if (!index) return {};
    const std::size_t place = matrix_.gpus.size();
    if (place == gpus() || words[0] != columns_[place] || (place > 0 && *index <= matrix_.gpus.back().index))
      return fail("the row of {} does not fit the heading; is a row missing?", words[0]);
    return add_row(words, *index);
  }

  Result<GpuMatrix> finish() {
    if (matrix_.gpus.size() < gpus()) return fail("there is no row for {}", columns_[matrix_.gpus.size()]);
    return std::move(matrix_);
  }

 private:
  Result<void> add_row(const Words& words, unsigned index) {
    GpuMatrix::Row row{.index = index};
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const std::string word = i + 1 < words.size() ? words[i + 1] : "";
      const auto distance = distance_named(word);
      if (!distance || (distance == kSameDevice) != (i == matrix_.gpus.size())) {
        return fail("expected the link from {} to {}, such as NV4, PIX or SYS; found \"{}\"", words[0],
                    excerpt(columns_[i]), excerpt(word));
      }
      row.distances.push_back(*distance);
    }
    const Words rest(std::next(words.begin(), std::ssize(columns_) + 1), words.end());
    auto read = read_affinities(rest, affinities_, row);
    matrix_.gpus.push_back(std::move(row));
    return read;
  }

  Words columns_;
  std::size_t affinities_;  // columns after those of the devices
  GpuMatrix matrix_;
};

}  // namespace

bool is_matrix_heading(std::string_view line) {
  return contains(line, "GPU") && !columns_of(words_of(line)).empty();
}

Result<GpuMatrix> read_gpu_matrix(std::string_view text, const std::string& path) {
  TextLines lines(text);
  std::string_view line;
  while (lines.next(line) && !is_matrix_heading(line)) line = {};
  if (line.empty()) return fail("{}: has no matrix of `nvidia-smi topo -m`", path);
  const Words heading = words_of(line);
  if (heading.size() > kMostDevices) return fail("{}:{}: has too many columns", path, lines.number());
  MatrixReader reader(heading);
  // A second heading starts another node's.
  while (lines.next(line) && !is_matrix_heading(line)) {
    if (const auto added = reader.add(words_of(line)); !added)
      return fail("{}:{}: {}", path, lines.number(), added.error().message);
  }
  auto matrix = reader.finish();
  if (!matrix) return fail("{}:{}: {}", path, lines.number(), matrix.error().message);
  return matrix;
}

}  // namespace backstay::topology
