#include "logs/nvidia_smi_reader.h"

#include "logs/nvidia_smi_faults.h"
#include "logs/nvidia_smi_parser.h"

namespace backstay {

using enum SmiField;

class NvidiaSmiReader::Captures {
 public:
  explicit Captures(const StreamContext& context) : context_(context) {}

  SmiParser& parser() { return parser_; }

 private:
  static constexpr std::size_t kMaxKnown = 256;

  void add(SmiCapture capture) {
    stamped_ = capture.stamp.clock != Clock::kNone;
    if (stamped_) stamp_ = capture.stamp;
    for (SmiGpu& gpu : capture.gpus) complete(gpu);
    auto faults = judge_gpus(capture);
    if (capture.gpus.empty() && faults.empty()) emit(capture.host.line, {.glyph = "gpu.notice"});
    for (const SmiGpu& gpu : capture.gpus) {
      Reading reading{.glyph = "gpu.identity", .component = gpu.component()};
      reading.facts.add("driver", capture.host.text(kDriver)).add("gpu_model", gpu.text(kModel));
      reading.facts.add("vbios", gpu.text(kVbios));
      emit(gpu.line, std::move(reading));
    }
    for (SmiFault& fault : faults) {
      const RecordLine line = fault.lines.front();
      for (RecordLine& each : fault.lines) each.message = std::string(trim(each.message));
      emit(line, {.glyph = fault.glyph, .component = fault.component}, fault.lines);
    }
  }

  // nvlink names a GPU by its UUID alone, and does not say why its links are off. An earlier capture may.
  void complete(SmiGpu& gpu) {
    const std::string uuid(gpu.text(kUuid));
    if (uuid.empty() || known_.size() >= kMaxKnown) return;
    for (const SmiField field : {kAddress, kMigMode}) {
      std::string& known = known_[uuid][field];
      if (!gpu.text(field).empty()) known = gpu.text(field);
      if (!known.empty()) gpu.set(field, known, {gpu.line.message, gpu.line.number});
    }
  }

  void emit(const RecordLine& line, Reading reading, const std::vector<RecordLine>& lines = {}) const {
    reading.stamped = stamped_;
    Record record{.line = {line.message, line.number},
                  .message = trim(line.message),
                  .lines = lines,
                  .reading = &reading,
                  .time = stamp_.time,
                  .clock = stamp_.clock,
                  .channel = Channel::kTool};
    context_.emit(record);
  }

  const StreamContext& context_;
  SmiParser parser_{[this](const SmiCapture& capture) { add(capture); }};
  std::map<std::string, std::map<SmiField, std::string>> known_;  // by UUID
  Stamp stamp_;                                                   // of the last capture that had one
  bool stamped_ = false;
};

NvidiaSmiReader::NvidiaSmiReader(StreamContext& context) : Reader(context) {}
NvidiaSmiReader::~NvidiaSmiReader() = default;

bool NvidiaSmiReader::claim(const Line& line) {
  if (!captures_ && SmiParser::starts_capture(line.text)) captures_ = std::make_unique<Captures>(context());
  return captures_ && captures_->parser().add(line);
}

void NvidiaSmiReader::finish() {
  if (captures_) captures_->parser().finish();
}

bool NvidiaSmiReader::recognises(std::string_view text) { return SmiParser::is_plainly_smi(text); }

}  // namespace backstay
