#include "redact/pseudonyms.h"

#include <fmt/format.h>

#include "base/text.h"
#include "logs/job_paths.h"
#include "redact/words.h"

namespace backstay {
namespace {

constexpr std::string_view kHost = "host-";
// With no vowels it spells no words.
constexpr std::string_view kLetters = "bcdfghjklmnpqrstvwxz";
constexpr std::string_view kLettersAndDigits = "bcdfghjklmnpqrstvwxz0123456789";
// Two of 100,000 hosts draw the same once in a million keys.
constexpr std::size_t kCodeLength = 11;

// A word with a digit is a value in a message's shape and one without is not, so that much is kept.
std::string spell(const std::array<unsigned char, 32>& hash, bool with_digit) {
  const auto alphabet = with_digit ? kLettersAndDigits : kLetters;
  std::string code;
  for (std::size_t i = 0; i < kCodeLength; ++i) code += alphabet[hash[i] % alphabet.size()];
  if (with_digit) code.front() = static_cast<char>('0' + hash.front() % 10);
  return code;
}

// Whether a name is a job's, a switch's or a host's is judged by its look, so that is kept too.
std::string ending_for(std::string_view name) {
  const bool is_switch = contains(name, "leaf") || contains(name, "spine") || contains(name, "switch") ||
                         contains(name, "ibsw") ||
                         (name.starts_with("sw") && name.size() > 2 && !is_letter(name[2]));
  return fmt::format("{}{}", is_switch ? "-switch" : "", is_plainly_a_jobs_name(name) ? "-run" : "");
}

}  // namespace

const std::string& Pseudonyms::name(std::string_view prefix, std::string_view original) {
  const std::string plain = lower(original);
  std::string& made = made_[fmt::format("{}{}", prefix, plain)];
  for (int draw = 0; made.empty(); ++draw) {
    const auto hash = cipher_.hash(prefix, fmt::format("{} {}", draw, plain));
    std::string pseudonym = fmt::format("{}{}", prefix, spell(hash, has_digit(plain)));

    if (is_plainly_a_jobs_name(pseudonym)) continue;
    if (prefix == kHost) pseudonym += ending_for(plain);
    if (originals_.emplace(pseudonym, plain).second) made = std::move(pseudonym);
  }
  return made;
}

// ip-10-1-2-3 must go on being the host at 10.1.2.3. Empty for any other name.
std::string Pseudonyms::cloud_name(std::string_view name) {
  const auto parts = split(name, '-');
  if (parts.size() != 5 || lower(parts.front()) != "ip") return {};
  std::uint32_t address = 0;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const auto number = parse_u64(parts[i]).value_or(256);
    if (number > 255 || std::to_string(number) != parts[i]) return {};
    address = address << 8 | number;
  }
  if (!names_a_host(address)) return {};
  const auto other = ipv4(address);
  auto pseudonym =
      fmt::format("ip-{}-{}-{}-{}", other >> 24, other >> 16 & 255, other >> 8 & 255, other & 255);
  remember(pseudonym, lower(name));
  return pseudonym;
}

// Walks on until the result is a host's address again, which keeps it one to one.
std::uint32_t Pseudonyms::ipv4(std::uint32_t address) {
  do {
    address = parse_u64(hex("ipv4", fmt::format("{:08x}", address)), 16).value_or(0);
  } while (!names_a_host(address));
  return address;
}

std::string Pseudonyms::host(std::string_view name) {
  const auto dot = name.find('.');
  std::string own = cloud_name(name.substr(0, dot));
  if (own.empty()) own = this->name(kHost, name.substr(0, dot));
  return dot == std::string_view::npos ? own : own + '.' + domain(name.substr(dot + 1));
}

std::string Pseudonyms::domain(std::string_view name) {
  std::vector<std::string> labels;
  for (const auto label : split(name, '.')) {
    const bool stays = label.empty() || is_top_level_domain(lower(label));
    labels.push_back(stays ? lower(label) : this->name("net-", label));
  }
  return join(labels, ".");
}

std::string Pseudonyms::user(std::string_view name) { return this->name("user-", name); }

std::string Pseudonyms::serial(std::string_view text) {
  std::string& made = made_[fmt::format("serial {}", lower(text))];
  if (made.empty()) made = cipher_.permute_text("serial", lower(text));
  std::string spelled = made;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (is_upper(text[i])) spelled[i] = static_cast<char>(spelled[i] - 'a' + 'A');
  }
  remember(spelled, text);
  return spelled;
}

const std::string& Pseudonyms::hex(std::string_view purpose, std::string_view digits) {
  std::string& made = made_[fmt::format("{} {}", purpose, digits)];
  if (made.empty()) made = cipher_.permute_hex(purpose, digits);
  return made;
}

void Pseudonyms::remember(std::string_view pseudonym, std::string_view original) {
  if (!originals_.contains(pseudonym)) originals_.emplace(pseudonym, original);
}

}  // namespace backstay
