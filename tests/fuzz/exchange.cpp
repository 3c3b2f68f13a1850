#include "diagnose/digest_file.h"
#include "formats/pickle.h"
#include "formats/zstd_frames.h"
#include "fuzz/parts.h"
#include "redact/redactor.h"
#include "redact/rewrite.h"

namespace backstay {
namespace {

constexpr std::string_view kZstdMagic = "\x28\xB5\x2F\xFD";

std::string_view digest_header() {
  static const std::string empty = encode_digest({});
  return std::string_view(empty).substr(0, empty.find(kZstdMagic));
}

std::string records_of(const std::string& path) {
  const std::string digest =
      encode_digest(read_files(find_inputs({path}).value(), fuzz_catalog(), 1, {}).files);
  MemoryStream nothing("");
  FrameReader reader(std::string_view(digest).substr(digest_header().size()), nothing);
  std::string records;
  while (reader.unpack(records).value()) {
  }
  return records;
}

}  // namespace

// Behind the checksum, which no mutation would get past.
void fuzz_digest_records(std::string_view bytes) {
  std::string digest(digest_header());
  FrameWriter writer(digest);
  writer.write(bytes);
  writer.finish();
  fuzz_diagnose(digest);
}

std::vector<std::string> digest_record_seeds() {
  std::vector<std::string> seeds;
  for (const auto* name :
       {"gathered.txt", "job/timeout.txt", "job/traceback.txt", "lspci.txt", "note.txt", "redfish"})
    seeds.push_back(records_of(fmt::format("tests/fuzz/seeds/{}", name)));
  return seeds;
}

void fuzz_redaction(std::string_view bytes) {
  Redactor redactor(std::string(32, 'k'));
  const ChangeText learn = [&](std::string_view text) {
    redactor.learn_text(text);
    return std::string(text);
  };
  for (const ChangeText& change :
       {learn, ChangeText([&](std::string_view text) { return redactor.text(text); })}) {
    MemoryStream nothing("");
    if (!is_pickle(bytes)) {
      const auto written =
          rewrite_lines(bytes, nothing, change, [](std::string_view) { return Result<void>(); });
      require(written || !written.error().message.empty(), "an error says what is wrong");
    } else if (const auto pickle = rewrite_pickle(bytes, change)) {
      require(parse_pickle(*pickle).has_value() || !parse_pickle(bytes).has_value(), "a pickle stays sound");
    }
  }
  restore(redactor.path(bytes.substr(0, 200)), redactor.originals());
}

}  // namespace backstay
