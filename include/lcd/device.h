#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "lcd/error.h"

namespace lcd {

namespace runtime {
class Backend;
}

/// `Auto` is the first GPU that is present, else the CPU. `Sim32` and `Sim64` run GPU code on the CPU, to check it.
enum class Target : std::uint8_t { Auto, Cuda, Hip, Cpu, Sim32, Sim64 };

/// What the scheduler and the code generator know of a device. A CPU thread counts as a multiprocessor of one lane.
struct DeviceFacts {
  Target target = Target::Cpu;
  std::string name;
  std::string arch;
  int lanes = 1;
  int multiprocessors = 1;
  int max_threads_per_block = 1;
  int shared_bytes_per_block = 0;
};

/// A `cudaStream_t` or the like, not owned. The default is the device's default stream. The CPU runs work at once.
class Stream {
 public:
  Stream() = default;
  template <class Native>
  Stream(Native* handle) : handle_(handle) {}
  [[nodiscard]] void* handle() const { return handle_; }

 private:
  void* handle_ = nullptr;
};

/// A source of device memory. `allocate` returns memory aligned to 256 bytes, or null when there is none.
class Allocator {
 public:
  virtual ~Allocator() = default;
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void deallocate(void* memory, std::size_t bytes) noexcept = 0;
};

/// A handle on one device. CUDA work goes to the device's primary context.
class Device {
 public:
  /// Throws `DeviceError` if the target is absent.
  Device(Target target = Target::Auto, int ordinal = 0);
  [[nodiscard]] static bool available(Target target);
  /// A typical device of `arch` (say "sm_90"; empty for the usual one) that need not be present. Its plans can be
  /// explained and printed, but not run.
  [[nodiscard]] static Device described(Target target, const std::string& arch = {});
  /// `Sim32` or `Sim64`, where `seed` picks the order of blocks, warps and lanes.
  [[nodiscard]] static Device simulated(Target target, std::uint64_t seed);

  /// The same device, with the memory of plans and arrays taken from `allocator`.
  [[nodiscard]] Device withAllocator(std::shared_ptr<Allocator> allocator) const;

  [[nodiscard]] const DeviceFacts& facts() const;
  /// A stream that does not wait for the default one. It is destroyed with the last copy of the pointer.
  [[nodiscard]] std::shared_ptr<const Stream> createStream() const;
  void synchronize(Stream stream = {}) const;

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const;
  /// Copies between any two of host and device memory, after the work on `stream`, and waits.
  void copy(void* to, const void* from, std::size_t bytes, Stream stream = {}) const;

  [[nodiscard]] runtime::Backend& backend() const { return *backend_; }

 private:
  explicit Device(std::shared_ptr<runtime::Backend> backend) : backend_(std::move(backend)) {}

  std::shared_ptr<runtime::Backend> backend_;
  std::shared_ptr<Allocator> allocator_;
};

/// An array in a device's memory.
template <class T>
class DeviceArray {
 public:
  /// The contents start undefined.
  DeviceArray(const Device& device, std::size_t size)
      : device_(device),
        memory_(device.allocate(size > SIZE_MAX / sizeof(T) ? SIZE_MAX : size * sizeof(T))),
        size_(size) {}
  DeviceArray(const Device& device, std::span<const T> values) : DeviceArray(device, values.size()) { assign(values); }
  DeviceArray(DeviceArray&&) noexcept = default;
  DeviceArray& operator=(DeviceArray&&) noexcept = default;
  ~DeviceArray() = default;

  void assign(std::span<const T> values, Stream stream = {}) {
    if (values.size() != size_)
      throw InputError("cannot assign " + std::to_string(values.size()) + " values to a device array of " +
                       std::to_string(size_));
    device_.copy(data(), values.data(), values.size_bytes(), stream);
  }
  [[nodiscard]] std::vector<T> toHost(Stream stream = {}) const {
    std::vector<T> values(size_);
    device_.copy(values.data(), data(), size_ * sizeof(T), stream);
    return values;
  }
  [[nodiscard]] T* data() { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  Device device_;
  std::shared_ptr<void> memory_;
  std::size_t size_;
};

template <std::ranges::contiguous_range Range>
DeviceArray(const Device&, const Range&) -> DeviceArray<std::ranges::range_value_t<Range>>;

/// An array argument in host or device memory, not owned. Vectors, spans and device arrays convert to it.
template <class T>
class ArrayView {
  using Value = std::remove_const_t<T>;

 public:
  ArrayView() = default;
  template <std::convertible_to<std::span<T>> Range>
  ArrayView(Range&& host) : data_(std::ranges::data(host)), size_(std::ranges::size(host)) {}
  ArrayView(std::conditional_t<std::is_const_v<T>, const DeviceArray<Value>, DeviceArray<Value>>& array)
      : ArrayView(array.data(), array.size(), true) {}
  ArrayView(T* data, std::size_t size, bool onDevice) : data_(data), size_(size), onDevice_(onDevice) {}
  operator ArrayView<const T>() const { return {data_, size_, onDevice_}; }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool onDevice() const { return onDevice_; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
  bool onDevice_ = false;
};

/// Device memory that the caller allocated.
template <class T>
ArrayView<T> onDevice(T* data, std::size_t size) {
  return {data, size, true};
}

/// Stands for a live array when making a plan, which needs only its size.
template <class T>
ArrayView<T> ofSize(std::size_t size) {
  return {nullptr, size, true};
}

}  // namespace lcd
