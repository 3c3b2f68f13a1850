#include "checkpoint/session.h"

#include <algorithm>
#include <array>
#include <system_error>

#include "base/text.h"
#include "checkpoint/checksum.h"
#include "checkpoint/fence.h"
#include "os/machine.h"

namespace backstay::ckpt {
namespace {

Flaw no_damage(const Error& error) { return {error.message, false}; }

// A bad sector will not go away. Any other failure to read may, and then going back would lose work for
// nothing.
tl::unexpected<Flaw> weighed(Flaw flaw) {
  for (const int lasting : {EIO, EBADMSG, EUCLEAN}) {
    flaw.is_damage = flaw.is_damage || flaw.message.ends_with(std::generic_category().message(lasting));
  }
  flaw.is_damage = flaw.is_damage || flaw.message.ends_with("not a regular file");
  return tl::unexpected(std::move(flaw));
}

}  // namespace

Checked<std::string> Session::answer(const Json& request) {
  struct Verb {
    std::string_view name;
    Checked<void> (Session::*run)(const Json&, JsonWriter&);
  };
  static constexpr std::array kVerbs{Verb{"survey", &Session::survey},     Verb{"claim", &Session::claim},
                                     Verb{"withdraw", &Session::withdraw}, Verb{"revoke", &Session::revoke},
                                     Verb{"open", &Session::open},         Verb{"index", &Session::index},
                                     Verb{"offer", &Session::offer},       Verb{"close", &Session::close}};
  const auto* verb = std::ranges::find(kVerbs, request["do"].text, &Verb::name);
  if (verb == kVerbs.end()) return unreadable({"the engine knows no " + request["do"].text});
  JsonWriter reply(JsonWriter::Layout::kOneLine);
  reply.begin_object();
  return (this->*verb->run)(request, reply).map([&] { return reply.end_object().finish(); });
}

Checked<void> Session::survey(const Json& /*request*/, JsonWriter& reply) {
  const auto found = survey_folder(disk_, root_);
  if (!found) return unreadable(found.error());
  reply.key("checkpoints").begin_array();
  for (const Listed& listed : found->checkpoints) {
    reply.begin_object().key("generation").integer(listed.id.generation).key("step").integer(listed.id.step);
    reply.key("folder").string(path_in(root_, name_of(listed.id)));
    reply.key("standing").string(to_word(listed.standing)).key("why").string(listed.why).end_object();
  }
  reply.end_array().key("generations").begin_array();
  for (const Generation& generation : found->generations) reply.integer(generation.number);
  reply.end_array().key("revocations").begin_array();
  for (const Revocation& revocation : found->revocations) {
    reply.begin_array().integer(revocation.generation).integer(revocation.from_step).end_array();
  }
  reply.end_array();
  reply.key("had_checkpoints")
      .boolean(found->ruling_claim() != nullptr && !found->ruling_claim()->inherits.empty());
  reply.key("fenced").boolean(found->fenced.has_value());
  reply.key("damage").strings(found->damage).key("strangers").strings(found->strangers);
  return {};
}

Checked<void> Session::claim(const Json& request, JsonWriter& reply) {
  const ClaimRequest wish{own_host_name(), wall_clock(), whole_number(request["holding"])};
  return claim_generation(disk_, root_, wish).map_error(no_damage).map([&](const Claim& claimed) {
    reply.key("generation").integer(claimed.generation);
  });
}

Checked<void> Session::withdraw(const Json& request, JsonWriter& /*reply*/) {
  return withdraw_claim(disk_, root_, whole_number(request["generation"]).value_or(0)).map_error(no_damage);
}

Checked<void> Session::revoke(const Json& request, JsonWriter& /*reply*/) {
  const auto step = whole_number(request["from_step"]);
  if (!step) return unreadable({"the step to revoke from must be a whole number"});
  return revoke_steps(disk_, root_, *step, request["reason"].text)
      .map_error(no_damage)
      .map([](const Revocation&) {});
}

Checked<void> Session::open(const Json& request, JsonWriter& reply) {
  const CheckpointId id{whole_number(request["generation"]).value_or(0),
                        whole_number(request["step"]).value_or(0)};
  parts_.clear();
  manifest_ = {};
  lease_.reset();
  if (request["lease"].text == "true") lease_.emplace(disk_, root_, id);
  auto manifest = read_manifest(disk_, path_in(root_, name_of(id)), id);
  if (!manifest) return weighed(manifest.error());
  manifest_ = std::move(*manifest);
  reply.key("ranks").integer(manifest_.parts.size());
  return {};
}

Checked<const Part*> Session::part_of(std::uint64_t rank) {
  if (const auto known = parts_.find(rank); known != parts_.end()) return &known->second;
  const auto bounded = static_cast<std::uint32_t>(std::min<std::uint64_t>(rank, manifest_.parts.size()));
  auto part = open_part(disk_, path_in(root_, name_of(manifest_.id)), manifest_, bounded);
  if (!part) return weighed(part.error());
  return &(parts_[rank] = std::move(*part));
}

Checked<void> Session::index(const Json& request, JsonWriter& reply) {
  return part_of(whole_number(request["rank"]).value_or(0)).map([&](const Part* part) {
    reply.key("path").string(part->path).key("data_bytes").integer(part->data_bytes);
    reply.key("index").string(part->index);
  });
}

// Takes the descriptor. Memory that cannot be mapped is only a slower load.
Checked<void> Session::offer(const Json& request, JsonWriter& /*reply*/) {
  const auto number = whole_number(request["descriptor"]);
  auto memory = SharedMemory::view(Descriptor(number ? static_cast<int>(*number) : -1));
  if (!memory) return {};
  const auto bytes = offered_.emplace_back(std::move(*memory)).bytes();
  reader_.offer_memory(parse_u64(request["part"].text, 16).value_or(0), {bytes.data(), bytes.size()});
  return {};
}

Checked<void> Session::close(const Json& /*request*/, JsonWriter& reply) {
  reply.key("bytes_from_memory").integer(reader_.bytes_from_memory());
  reader_.forget_memory();
  offered_.clear();
  parts_.clear();
  lease_.reset();
  return {};
}

Checked<void> Session::read(std::span<const Fetch> fetches) {
  std::vector<Wanted> wanted;
  wanted.reserve(fetches.size());
  for (const Fetch& fetch : fetches) {
    const auto part = part_of(fetch.rank);
    if (!part) return tl::unexpected(part.error());
    wanted.push_back({*part, fetch.offset, fetch.size, fetch.target,
                      fetch.is_shared != 0 ? Caching::kUse : Caching::kBypass});
  }
  if (const auto read = reader_.read(wanted); !read) return weighed(read.error());
  return {};
}

}  // namespace backstay::ckpt
