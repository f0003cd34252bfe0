#include "runtime/failures.h"

#include <fmt/format.h>

#include <array>

namespace lcd::runtime {

using codegen::Status;
using codegen::Word;

LoopFailure failureAt(const frontend::Signature& signature, std::size_t site, std::int64_t index,
                      std::span<const std::size_t> sizes) {
  const auto& [line, array, message] = signature.sites.at(site);
  if (array < 0) return {message, index, line};
  const frontend::Entity& entity = signature.entities[array];
  if (entity.rank > 0 && index < 0) {
    constexpr int kUpperBits = 64 - frontend::kSubscriptBits;
    throw InputError(fmt::format("{}: index {} is out of range for dimension {} of {}", line,
                                 index << kUpperBits >> kUpperBits, (index & INT64_MAX) >> frontend::kSubscriptBits,
                                 entity.name));
  }
  throw InputError(fmt::format("{}: index {} is out of range for {}{}", line, index, entity.name,
                               entity.isSharedArray() ? fmt::format(", which has {} elements", sizes[array]) : ""));
}

bool isClear(const Status& status) { return status.pieces[0] == Status::kClear && status.stalled == Status::kClear; }

void checkProgress(const Status& status) {
  if (status.stalled != Status::kClear)
    throw DeviceError(
        "a task waited about half a minute for another, so the run was abandoned; its results are invalid");
}

LoopFailure decode(const Status& status, const frontend::Signature& signature, std::span<const std::size_t> sizes) {
  checkProgress(status);
  constexpr int kPerHalf = Status::kPieces / 2;
  std::array<Word, 2> halves{};
  for (int piece = 0; piece < Status::kPieces; ++piece)
    halves[piece / kPerHalf] |= (status.pieces[piece] & ((1 << Status::kPieceBits) - 1))
                                << (piece % kPerHalf * Status::kPieceBits);
  const auto index = static_cast<std::int64_t>((halves[0] & 0xffff'ffff) | halves[1] << 32);
  return failureAt(signature, halves[0] >> 32 | (halves[1] >> 32) << 8, index, sizes);
}

}  // namespace lcd::runtime
