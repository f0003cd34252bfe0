#pragma once

#include "lcd/device.h"

namespace lcd::detail {

/// Bytes that start as zeros, with a copy on the host and one on a device. Each is allocated when first asked for,
/// and brought up to date only if the other may have changed. Where the device uses host memory there is just one.
class Mirror {
 public:
  Mirror(Device device, std::size_t bytes) : device_(std::move(device)), bytes_(bytes) {}

  /// A transfer first waits for all work on the device, since any stream may be using the bytes.
  void* at(bool onDevice, bool mayChange);
  [[nodiscard]] std::size_t transfers() const { return transfers_; }
  [[nodiscard]] const Device& device() const { return device_; }

 private:
  struct Copy {
    std::shared_ptr<void> memory;
    bool isCurrent = false;
  };

  Device device_;
  std::size_t bytes_;
  Copy host_;
  Copy remote_;
  std::size_t transfers_ = 0;
};

}  // namespace lcd::detail
