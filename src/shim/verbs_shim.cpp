// libbackstay-verbs.so. It runs inside the job, so it makes its own system calls and uses nothing else of
// ours. Whatever goes wrong here, the job gets its device; `chaos` then finds no control file, and refuses.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <new>

#include "shim/hooks.h"

namespace backstay::shim {
namespace {

// Sealed, since a file that shrank would kill whoever has it mapped.
Control* make_control() {
  const int file = memfd_create(kControlName, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file < 0) return nullptr;
  void* page = MAP_FAILED;
  if (ftruncate(file, sizeof(Control)) == 0 && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) == 0)
    page = mmap(nullptr, sizeof(Control), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (page != MAP_FAILED) return new (page) Control{.owner = static_cast<std::uint64_t>(getpid())};
  close(file);
  return nullptr;
}

// A forked rank must not share its parent's, or a fault for one would strike both.
void ensure_own_control() {
  static std::atomic<pid_t> owner = 0;
  if (owner.exchange(getpid()) != getpid()) own_control = make_control();
}

template <typename Function>
Function* next_definition(const char* name, const char* version) {
  auto* found = reinterpret_cast<Function*>(dlvsym(RTLD_NEXT, name, version));
  if (found == nullptr) errno = ENOSYS;
  return found;
}

}  // namespace
}  // namespace backstay::shim

extern "C" ibv_context* ibv_open_device(ibv_device* device) {
  using namespace backstay::shim;
  auto* original = next_definition<decltype(ibv_open_device)>("ibv_open_device", "IBVERBS_1.1");
  ibv_context* context = original == nullptr ? nullptr : original(device);
  if (context == nullptr) return nullptr;
  ensure_own_control();
  hook_context(*context);
  return context;
}

// The only way to the ibv_wr_* calls, however the pair was made. A job may call it before each send.
extern "C" ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* qp) {
  using namespace backstay::shim;
  static std::atomic<decltype(&ibv_qp_to_qp_ex)> original = nullptr;
  if (original == nullptr)
    original = next_definition<decltype(ibv_qp_to_qp_ex)>("ibv_qp_to_qp_ex", "IBVERBS_1.6");
  ibv_qp_ex* pair = original == nullptr ? nullptr : original.load()(qp);
  if (pair != nullptr) hook_pair(*pair);
  return pair;
}
