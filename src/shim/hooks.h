#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cerrno>
#include <utility>

#include "shim/striking.h"

// Sends and polls are inline calls through pointers in the provider's objects, so those are what is replaced.
namespace backstay::shim {

template <auto Hook>
class Detour;

// Each distinct function of a provider gets a stand-in of its own, which hands it to `Hook`. So a call needs
// no lock and no table of the job's objects.
template <typename Returned, typename... Arguments,
          Returned (*Hook)(Returned (*)(Arguments...), Arguments...)>
class Detour<Hook> {
 public:
  using Function = Returned (*)(Arguments...);

  // Safe to repeat. Once the slots are used up, further functions stay as they are.
  static void install(Function& pointer) {
    constexpr auto kStandIns = stand_ins(std::make_index_sequence<kSlots>());
    if (pointer == nullptr || std::ranges::find(kStandIns, pointer) != kStandIns.end()) return;
    for (std::size_t slot = 0; slot < kSlots; ++slot) {
      Function held = nullptr;
      if (!originals[slot].compare_exchange_strong(held, pointer) && held != pointer) continue;
      pointer = kStandIns[slot];
      return;
    }
  }

 private:
  static constexpr std::size_t kSlots = 16;
  static inline std::array<std::atomic<Function>, kSlots> originals{};

  template <std::size_t Slot>
  static Returned stand_in(Arguments... arguments) {
    return Hook(originals[Slot], arguments...);
  }
  template <std::size_t... Slots>
  static constexpr std::array<Function, kSlots> stand_ins(std::index_sequence<Slots...>) {
    return {stand_in<Slots>...};
  }
};

// What a job sees when its peer or the path to it is gone.
inline constexpr ibv_wc_status kFailedStatus = IBV_WC_RETRY_EXC_ERR;

inline int post_send(int (*original)(ibv_qp*, ibv_send_wr*, ibv_send_wr**), ibv_qp* pair,
                     ibv_send_wr* requests, ibv_send_wr** refused) {
  if (lets_pass(Path::kSend)) return original(pair, requests, refused);
  *refused = requests;
  return EIO;
}

inline int complete_requests(int (*original)(ibv_qp_ex*), ibv_qp_ex* pair) {
  if (lets_pass(Path::kSend)) return original(pair);
  // The provider holds the queue's lock from ibv_wr_start() on.
  ibv_wr_abort(pair);
  return EIO;
}

inline void strike_completion(ibv_wc_status& status) {
  if (status == IBV_WC_SUCCESS && !lets_pass(Path::kCompletion)) status = kFailedStatus;
}

inline int poll_queue(int (*original)(ibv_cq*, int, ibv_wc*), ibv_cq* queue, int most, ibv_wc* completions) {
  const int count = original(queue, most, completions);
  for (int index = 0; index < count; ++index) strike_completion(completions[index].status);
  return count;
}

inline int start_poll(int (*original)(ibv_cq_ex*, ibv_poll_cq_attr*), ibv_cq_ex* queue,
                      ibv_poll_cq_attr* options) {
  const int error = original(queue, options);
  if (error == 0) strike_completion(queue->status);
  return error;
}

inline int next_poll(int (*original)(ibv_cq_ex*), ibv_cq_ex* queue) {
  const int error = original(queue);
  if (error == 0) strike_completion(queue->status);
  return error;
}

inline ibv_cq_ex* create_queue(ibv_cq_ex* (*original)(ibv_context*, ibv_cq_init_attr_ex*),
                               ibv_context* context, ibv_cq_init_attr_ex* options) {
  ibv_cq_ex* queue = original(context, options);
  if (queue == nullptr) return nullptr;
  Detour<start_poll>::install(queue->start_poll);
  Detour<next_poll>::install(queue->next_poll);
  return queue;
}

inline void hook_pair(ibv_qp_ex& pair) { Detour<complete_requests>::install(pair.wr_complete); }

inline void hook_context(ibv_context& context) {
  Detour<post_send>::install(context.ops.post_send);
  Detour<poll_queue>::install(context.ops.poll_cq);
  ibv_context* const opened = &context;
  if (verbs_context* extended = verbs_get_ctx_op(opened, create_cq_ex))
    Detour<create_queue>::install(extended->create_cq_ex);
}

}  // namespace backstay::shim
