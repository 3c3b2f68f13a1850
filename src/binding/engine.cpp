// The engine's C interface, which python/backstay/_engine.py calls through ctypes. That releases the GIL
// around each call, and lets one build serve every version of Python and PyTorch.
//
// A function that returns text gives a JSON object, with "error" and "damage" if it failed. The text lasts
// until the same thread's next call.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "checkpoint/session.h"
#include "checkpoint/staging.h"

#define BACKSTAY_EXPORT extern "C" __attribute__((visibility("default")))

namespace backstay::ckpt {
namespace {

std::string error_reply(const Flaw& flaw) {
  JsonWriter json;
  json.begin_object().key("error").string(flaw.message).key("damage").boolean(flaw.is_damage);
  return json.end_object().finish();
}

std::string error_reply(const Error& error) { return error_reply(Flaw{error.message, false}); }

template <typename Work>
const char* reply_of(const Work& work) {
  thread_local std::string reply;
  try {
    auto result = work();
    reply = result ? std::move(*result) : error_reply(result.error());
  } catch (const std::exception& error) {
    reply = error_reply(
        Error{fmt::format("the checkpoint engine ran out of memory or threads: {}", error.what())});
  }
  return reply.c_str();
}

std::string no_more() { return "{}"; }

std::string address_reply(const void* address) {
  return fmt::format(R"({{"address":{}}})", reinterpret_cast<std::uintptr_t>(address));
}

}  // namespace

BACKSTAY_EXPORT const char* backstay_session_new(const char* root) {
  return reply_of([&]() -> Result<std::string> { return address_reply(new Session(root)); });
}

BACKSTAY_EXPORT void backstay_session_free(Session* session) { delete session; }

BACKSTAY_EXPORT const char* backstay_session_ask(Session* session, const char* request) {
  return reply_of([&] { return session->answer(parse_json(request).value_or(Json())); });
}

BACKSTAY_EXPORT const char* backstay_session_read(Session* session, const Fetch* fetches,
                                                  std::uint64_t count) {
  return reply_of([&] { return session->read({fetches, count}).map(no_more); });
}

BACKSTAY_EXPORT const char* backstay_session_watch(Session* session, std::uint64_t limit_us) {
  return reply_of([&]() -> Result<std::string> {
    if (auto stall = session->stall(Duration(limit_us))) return fail(*stall);
    return no_more();
  });
}

BACKSTAY_EXPORT void backstay_session_abandon(Session* session) { session->abandon(); }

// Python's own handlers at exit cannot change the status. This one runs after all of them.
BACKSTAY_EXPORT void backstay_fail_at_exit() {
  const auto fail_unless_failing = [](int status, void*) {
    std::fflush(nullptr);
    if (status == 0) std::_Exit(1);
  };
  on_exit(fail_unless_failing, nullptr);
}

BACKSTAY_EXPORT const char* backstay_staging_new() {
  return reply_of([] {
    return SharedMemory::create().map(
        [](SharedMemory&& memory) { return address_reply(new Staging(std::move(memory))); });
  });
}

BACKSTAY_EXPORT void backstay_staging_free(Staging* staging) { delete staging; }

BACKSTAY_EXPORT void backstay_staging_begin(Staging* staging) { staging->begin(); }

BACKSTAY_EXPORT const char* backstay_staging_reserve(Staging* staging, std::uint64_t data_bytes) {
  return reply_of([&] {
    return staging->reserve(data_bytes).map([&] { return address_reply(staging->memory().bytes().data()); });
  });
}

BACKSTAY_EXPORT const char* backstay_staging_add(Staging* staging, const Piece* pieces, std::uint64_t count,
                                                 std::uint64_t threads) {
  return reply_of([&] { return staging->add({pieces, count}, static_cast<unsigned>(threads)).map(no_more); });
}

BACKSTAY_EXPORT const char* backstay_staging_finish(Staging* staging, std::uint64_t generation,
                                                    std::uint64_t step, std::uint64_t rank,
                                                    std::uint64_t ranks, const char* index) {
  const PartOrigin origin{
      {generation, step}, static_cast<std::uint32_t>(rank), static_cast<std::uint32_t>(ranks)};
  return reply_of([&] {
    return staging->finish(origin, index).map([&](std::string_view part) {
      return fmt::format(R"({{"size":{},"descriptor":{}}})", part.size(), staging->memory().descriptor());
    });
  });
}

BACKSTAY_EXPORT const char* backstay_fingerprints(const Piece* pieces, std::uint64_t count,
                                                  std::uint64_t threads, std::uint64_t* prints) {
  return reply_of([&]() -> Result<std::string> {
    std::ranges::copy(fingerprints({pieces, count}, static_cast<unsigned>(threads)), prints);
    return no_more();
  });
}

}  // namespace backstay::ckpt
