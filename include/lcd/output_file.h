#pragma once

#include <filesystem>
#include <string_view>

namespace lcd {

/// A file that appears whole or not at all: text goes to a temporary file, which `commit` flushes to the
/// disk and renames into place.
/// Standard output, pipes and devices cannot be replaced, so they are written directly.
///
/// A path that cannot be written is an InputError; a failure on the way, such as a full disk, is a DeviceError.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Discards the text unless it was committed.
  ~OutputFile();

  /// Not buffered: pass large pieces.
  void write(std::string_view text);
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path destination_;
  /// Empty when writing directly.
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

}  // namespace lcd
