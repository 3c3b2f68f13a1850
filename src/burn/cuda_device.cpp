#include <algorithm>
#include <functional>
#include <optional>

#include "base/text.h"
#include "burn/cuda_blas.h"
#include "burn/cuda_kernels.h"
#include "burn/device.h"

#define RETURN_IF_FAILED(function, ...)                                        \
  if (const cudaError_t status = function(__VA_ARGS__); status != cudaSuccess) \
  return failure(#function, status)

namespace backstay::burn {
namespace {

constexpr std::size_t kMebibyte = 1 << 20;

tl::unexpected<Error> failure(std::string_view call, cudaError_t status) {
  cudaGetLastError();  // or the next launch would be blamed for it
  return fail("{}: {} ({})", call, cudaGetErrorString(status), cudaGetErrorName(status));
}

// As NVML spells it.
std::string uuid_of(const cudaDeviceProp& properties) {
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(properties.uuid.bytes[i]));
  }
  return text;
}

// CUDA's numbers differ from NVML's, and change with the environment.
Result<int> index_of(const std::string& uuid) {
  int driver = 0;
  RETURN_IF_FAILED(cudaDriverGetVersion, &driver);
  if (driver == 0) return fail("no NVIDIA driver is installed: libcuda.so.1 was not found");
  int count = 0;
  const cudaError_t counted = cudaGetDeviceCount(&count);
  if (counted == cudaErrorInsufficientDriver) {
    return fail("the NVIDIA driver supports CUDA {}.{}, and this program was built with CUDA {}; rebuild it",
                driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  }
  if (counted != cudaSuccess) return fail("CUDA finds no device {}: {}", uuid, cudaGetErrorString(counted));
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp properties{};
    RETURN_IF_FAILED(cudaGetDeviceProperties, &properties, index);
    if (equal_ignoring_case(uuid_of(properties), uuid)) return index;
  }
  return fail("CUDA finds no device {} among its {}", uuid, count);
}

// All work goes to the default stream, and is waited for. Two of these share a thread in the test of peers,
// so each call first makes its own device the current one.
class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index) : index_(index) {}
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;
  ~CudaDevice() override {
    cudaSetDevice(index_);
    if (start_ != nullptr) cudaEventDestroy(start_);
    if (end_ != nullptr) cudaEventDestroy(end_);
  }

  Result<void> open() {
    RETURN_IF_FAILED(cudaSetDevice, index_);
    RETURN_IF_FAILED(cudaGetDeviceProperties, &properties_, index_);
    RETURN_IF_FAILED(cudaEventCreate, &start_);
    RETURN_IF_FAILED(cudaEventCreate, &end_);
    // NVIDIA recommends this much workspace from Hopper on.
    const auto workspace = allocate(32 * kMebibyte);
    if (!workspace) return fail(workspace.error());
    blas_.emplace(*workspace);
    return allocate(sizeof(Mismatch)).map([&](const Block& block) { mismatch_ = block; });
  }

  Traits traits() const override {
    using Kind = Precision::Kind;
    const auto has = [&](Kind kind) { return supports(precision_of(kind)); };
    return {.check_shape = {4096, 4096},
            .load_shape = {8192, 8192},
            .load_precision = has(Kind::kBf16) ? Kind::kBf16 : (has(Kind::kFp16) ? Kind::kFp16 : Kind::kFp32),
            .copy_bytes = 256 * kMebibyte};
  }

  bool supports(const Precision& precision) const override {
    return Blas::supports(precision, properties_.major * 10 + properties_.minor);
  }

  // A fault of the device, such as an uncorrectable ECC error, spoils its context, and so every later call.
  bool has_faulted() override {
    return cudaSetDevice(index_) != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess;
  }

  // The driver needs room to load kernels.
  Result<std::size_t> spare_bytes() override {
    return free_bytes().map([&](std::size_t free) {
      return properties_.integrated != 0 ? free : free - std::min(free, std::max(free / 50, 512 * kMebibyte));
    });
  }

  Result<std::size_t> free_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    RETURN_IF_FAILED(cudaSetDevice, index_);
    RETURN_IF_FAILED(cudaMemGetInfo, &free, &total);
    // An integrated GPU's memory is the host's.
    return properties_.integrated != 0 ? free / 2 : free;
  }

  Result<Block> allocate(std::size_t bytes) override {
    void* memory = nullptr;
    RETURN_IF_FAILED(cudaSetDevice, index_);
    RETURN_IF_FAILED(cudaMalloc, &memory, bytes);
    return Block{{static_cast<std::byte*>(memory), cudaFree}, bytes};
  }

  Result<Block> allocate_on_host(std::size_t bytes) override {
    void* memory = nullptr;
    RETURN_IF_FAILED(cudaSetDevice, index_);
    RETURN_IF_FAILED(cudaMallocHost, &memory, bytes);
    return Block{{static_cast<std::byte*>(memory), cudaFreeHost}, bytes};
  }

  Result<bool> connect(const std::string& peer) override {
    const auto other = index_of(peer);
    if (!other) return fail(other.error());
    for (const auto& [from, to] : {std::pair(index_, *other), std::pair(*other, index_)}) {
      int possible = 0;
      RETURN_IF_FAILED(cudaDeviceCanAccessPeer, &possible, from, to);
      if (possible == 0) return false;
      RETURN_IF_FAILED(cudaSetDevice, from);
      RETURN_IF_FAILED(cudaDeviceEnablePeerAccess, to, 0);
    }
    return true;
  }

  // With unified addressing, the pointers tell where each side lies.
  Result<Seconds> copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
    return timed([&]() -> Result<void> {
      RETURN_IF_FAILED(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, nullptr);
      return {};
    });
  }

  Result<Seconds> multiply(const Product& product) override {
    RETURN_IF_FAILED(cudaSetDevice, index_);
    if (const auto prepared = blas_->prepare(product); !prepared) return fail(prepared.error());
    return timed([&] { return blas_->start(product); });
  }

  Result<Mismatch> compare(const Product& product) override {
    const Encoding output = product.precision.output;
    return count([&](Mismatch* mismatch) {
      return start_compare(product.result.data(), product.expected.data(),
                           product.result.bytes / output.bytes, output.bytes, output.sign_bit(), mismatch);
    });
  }

  Result<void> fill(const Block& block, const Pattern& pattern) override {
    RETURN_IF_FAILED(cudaSetDevice, index_);
    RETURN_IF_FAILED(start_fill, block.data(), block.bytes, pattern);
    RETURN_IF_FAILED(cudaStreamSynchronize, nullptr);
    return {};
  }

  Result<Mismatch> verify(const Block& block, const Pattern& pattern) override {
    return count(
        [&](Mismatch* mismatch) { return start_verify(block.data(), block.bytes, pattern, mismatch); });
  }

 private:
  Result<Seconds> timed(const std::function<Result<void>()>& start_work) {
    float milliseconds = 0;
    RETURN_IF_FAILED(cudaSetDevice, index_);
    RETURN_IF_FAILED(cudaEventRecord, start_, nullptr);
    if (const auto started = start_work(); !started) return fail(started.error());
    RETURN_IF_FAILED(cudaEventRecord, end_, nullptr);
    RETURN_IF_FAILED(cudaEventSynchronize, end_);
    RETURN_IF_FAILED(cudaEventElapsedTime, &milliseconds, start_, end_);
    return Seconds(milliseconds / 1000);
  }

  Result<Mismatch> count(const std::function<cudaError_t(Mismatch*)>& start_kernel) {
    Mismatch mismatch;
    RETURN_IF_FAILED(cudaSetDevice, index_);
    RETURN_IF_FAILED(cudaMemsetAsync, mismatch_.data(), 0, sizeof mismatch, nullptr);
    RETURN_IF_FAILED(start_kernel, reinterpret_cast<Mismatch*>(mismatch_.data()));
    RETURN_IF_FAILED(cudaMemcpy, &mismatch, mismatch_.data(), sizeof mismatch, cudaMemcpyDeviceToHost);
    return mismatch;
  }

  int index_;
  cudaDeviceProp properties_{};
  cudaEvent_t start_ = nullptr;
  cudaEvent_t end_ = nullptr;
  Block mismatch_;
  std::optional<Blas> blas_;
};

}  // namespace

Result<std::unique_ptr<Device>> open_device(const std::string& name) {
  const auto index = index_of(name);
  if (!index) return fail(index.error());
  auto device = std::make_unique<CudaDevice>(*index);
  if (const auto opened = device->open(); !opened) return fail(opened.error());
  return device;
}

}  // namespace backstay::burn
