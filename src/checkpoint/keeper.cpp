#include "checkpoint/keeper.h"

#include "base/text.h"
#include "checkpoint/checksum.h"
#include "checkpoint/scribe.h"
#include "formats/json_writer.h"
#include "os/deadline.h"

namespace backstay::ckpt {
namespace {

using namespace std::chrono_literals;

constexpr int kKeepersOnANode = 128;  // of one folder; the trainer looks for as many
constexpr std::size_t kLongestText = 4096;

std::uint64_t number_in(const Json& message, std::string_view key) {
  return whole_number(message[key]).value_or(0);
}

JsonWriter event(std::string_view name) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("event").string(name);
  return json;
}

MessageSocket listen_in_free_slot(const std::string& name) {
  for (int slot = 0; slot < kKeepersOnANode; ++slot) {
    if (auto socket = MessageSocket::listen(fmt::format("{}-{}", name, slot)); socket.is_open())
      return socket;
  }
  return MessageSocket();
}

struct Visitor {
  MessageSocket socket;
  bool waits = false;
};

class Keeper {
 public:
  Keeper(MessageSocket trainer, const Json& start)
      : trainer_(std::move(trainer)),
        listener_(listen_in_free_slot(start["name"].text)),
        linger_(number_in(start, "linger_us")),
        last_{.root = start["root"].text},
        scribe_(Duration(number_in(start, "timeout_us")),
                {.outcome = std::bind_front(&Keeper::tell_outcome, this),
                 .warning = [this](const std::string& text) { tell("warning", text); }}) {
    last_.origin.rank = static_cast<std::uint32_t>(number_in(start, "rank"));
    last_.origin.ranks = static_cast<std::uint32_t>(number_in(start, "ranks"));
    note_place(start);
    if (number_in(start, "keep") > 0) {
      retention_ = {number_in(start, "keep"), number_in(start, "keep_every")};
    }
    // It will be the only checkpoint.
    last_.reads_back = retention_.keep == 1;
  }

  void run(const std::function<bool()>& trainer_lives, const std::function<bool()>& asked_to_end) {
    while (true) {
      await();
      // Asked first, so that all that it sent before it died is heard.
      const bool lives = trainer_lives();
      hear_trainer();
      if (!lives) lose_trainer();
      scribe_.watch();
      const bool at_rest = scribe_.is_at_rest();
      hear_visitors(at_rest);
      const bool done = closing_ || (orphaned_ && (!memory_ || orphaned_->passed() || asked_to_end()));
      if (done && at_rest) break;
    }
    trainer_.send(event("closed").end_object().finish());
  }

 private:
  void await() const {
    std::vector<const MessageSocket*> sockets{&listener_};
    if (!orphaned_ && !closing_) sockets.push_back(&trainer_);
    for (const Visitor& visitor : visitors_) sockets.push_back(&visitor.socket);
    MessageSocket::await(sockets, closing_ || !visitors_.empty() ? 2ms : 200ms);
  }

  void tell(std::string_view name, std::string_view text) const {
    trainer_.send(event(name).key("text").string(text.substr(0, kLongestText)).end_object().finish());
  }

  void tell_outcome(const Save& save, const Result<void>& outcome) {
    const std::lock_guard lock(mutex_);
    JsonWriter json = event(outcome ? "saved" : "failed");
    json.key("sequence").integer(save.sequence);
    if (!outcome) json.key("text").string(outcome.error().message.substr(0, kLongestText));
    outcome_ = json.end_object().finish();
    trainer_.send(outcome_);
  }

  // Ctrl-C can make a trainer drop an answer, or fail to send what it waits for.
  void answer_ping(std::uint64_t awaited) {
    if (awaited > taken_) tell_outcome({.sequence = awaited}, fail("it was interrupted"));
    const std::lock_guard lock(mutex_);
    trainer_.send(outcome_);
  }

  void note_place(const Json& message) {
    last_.origin.id = {number_in(message, "generation"), number_in(message, "step")};
    last_.sequence = number_in(message, "sequence");
  }

  void hear_trainer() {
    while (auto message = orphaned_ ? std::nullopt : trainer_.receive()) {
      const Json order = parse_json(message->text).value_or(Json());
      const std::string& verb = order["do"].text;
      if (verb == "save") {
        save(order, std::move(message->attached));
      } else if (verb == "fail") {
        note_place(order);
        scribe_.take({.save = last_, .failure = order["text"].text});
      } else if (verb == "ping") {
        answer_ping(number_in(order, "sequence"));
      } else if (verb == "close") {
        closing_ = true;
      } else {
        lose_trainer();
      }
    }
  }

  void save(const Json& order, Descriptor attached) {
    note_place(order);
    taken_ = last_.sequence;
    size_bytes_ = number_in(order, "size");
    // A new mapping would fault every page in again.
    if (!memory_ || memory_->bytes().size() < size_bytes_) {
      auto memory = SharedMemory::view(std::move(attached));
      if (!memory || memory->bytes().size() < size_bytes_) {
        const std::string why = memory ? "the snapshot's memory is too short" : memory.error().message;
        memory_.reset();
        scribe_.take({.save = last_, .failure = why});
        tell_outcome(last_, fail("{}", why));
        return;
      }
      memory_ = std::make_shared<const SharedMemory>(std::move(*memory));
    }
    Errand errand{.save = last_, .memory = memory_, .size_bytes = size_bytes_, .retention = retention_};
    for (const Json& id : order["damaged"].items) {
      errand.damaged.insert({number_in(id, "generation"), number_in(id, "step")});
    }
    part_checksum_ = checksum_in_footer(errand.bytes());
    scribe_.take(std::move(errand));
  }

  void lose_trainer() {
    if (orphaned_) return;
    orphaned_.emplace(linger_);
    if (closing_) return;
    Save next = last_;
    ++next.sequence;
    scribe_.take({.save = next, .failure = "its trainer ended before it had staged this save"});
  }

  void hear_visitors(bool at_rest) {
    for (auto caller = listener_.accept(); caller.is_open(); caller = listener_.accept()) {
      visitors_.push_back({std::move(caller)});
    }
    std::erase_if(visitors_, [&](Visitor& visitor) { return !hear(visitor, at_rest); });
  }

  // False once it has gone.
  bool hear(Visitor& visitor, bool at_rest) {
    if (visitor.waits && at_rest) {
      visitor.waits = false;
      const std::string reply =
          event("settled").key("part").string(to_hex(part_checksum_)).end_object().finish();
      visitor.socket.send(reply, memory_ ? memory_->descriptor() : -1);
    }
    const auto message = visitor.socket.receive();
    if (!message) return true;
    const std::string verb = parse_json(message->text).value_or(Json())["do"].text;
    if (!orphaned_) {
      visitor.socket.send(event("taken").end_object().finish());
    } else if (verb == "settle") {
      visitor.waits = true;
      scribe_.hurry();
    } else if (verb == "dismiss") {
      closing_ = true;
    }
    return !message->text.empty();
  }

  MessageSocket trainer_;
  MessageSocket listener_;
  std::vector<Visitor> visitors_;
  Duration linger_;
  Retention retention_;
  Save last_;
  std::shared_ptr<const SharedMemory> memory_;
  std::uint64_t size_bytes_ = 0;
  std::uint64_t part_checksum_ = 0;
  std::optional<Deadline> orphaned_;  // until when it lingers
  bool closing_ = false;
  std::uint64_t taken_ = 0;  // the sequence of the last save that came
  std::mutex mutex_;
  std::string outcome_ = event("idle").end_object().finish();  // the last that was told
  Scribe scribe_;
};

}  // namespace

void keep(MessageSocket trainer, const std::function<bool()>& trainer_lives,
          const std::function<bool()>& asked_to_end) {
  // The trainer sends it before it starts this process.
  const auto first = trainer.receive();
  const auto start = parse_json(first ? first->text : "");
  if (!start) return;
  static Keeper& keeper = *new Keeper(std::move(trainer), *start);
  keeper.run(trainer_lives, asked_to_end);
}

}  // namespace backstay::ckpt
