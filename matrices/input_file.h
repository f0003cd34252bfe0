#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct archive;

namespace lcd::matrices {

/// Whole lines of a file, each with its line feed.
struct TextBlock {
  std::string text;
  std::int64_t firstLine = 1;
};

/// The text of a file or a pipe, decompressed on the way. Errors do not name the file: the caller does.
class InputFile {
 public:
  /// Of a tar archive, reads the member NAME/NAME`memberSuffix`.
  InputFile(const std::filesystem::path& path, std::string_view memberSuffix);

  /// About a megabyte of lines, or nothing at the end of the file.
  std::optional<TextBlock> nextBlock();
  /// Makes these lines the next block.
  void putBack(TextBlock block) { returned_ = std::move(block); }

 private:
  [[noreturn]] void failInArchive() const;
  void seekMember(std::string_view memberSuffix);
  void readMore(std::string& text);

  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool atEnd_ = false;
  bool endsLinesInReturns_ = false;
  std::optional<TextBlock> returned_;
  std::string unfinishedLine_;
  std::int64_t nextLine_ = 1;
};

}  // namespace lcd::matrices
