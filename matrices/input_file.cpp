#include "matrices/input_file.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "lcd/error.h"
#include "matrices/size_limits.h"

namespace lcd::matrices {
namespace {

constexpr std::size_t kBlockBytes = 1 << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Whether the first line ends in carriage returns that no line feed follows.
bool endsLinesInReturns(std::string_view start) {
  const std::size_t next = start.find_first_not_of("\r \t", start.find_first_of("\r\n"));
  return next != std::string_view::npos && start[next] != '\n';
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path, std::string_view memberSuffix)
    : archive_(archive_read_new(), archive_read_free) {
  // Asked here because libarchive's own messages leave out the reason.
  if (access(path.c_str(), R_OK) != 0) throw InputError("cannot open: " + std::generic_category().message(errno));
  if (std::filesystem::is_directory(path)) throw InputError("cannot open: it is a folder");

  for (const auto support :
       {archive_read_support_filter_gzip, archive_read_support_filter_xz, archive_read_support_filter_bzip2,
        archive_read_support_filter_zstd, archive_read_support_format_tar, archive_read_support_format_zip,
        archive_read_support_format_empty, archive_read_support_format_raw})
    support(archive_.get());
  if (archive_read_open_filename(archive_.get(), path.c_str(), kBlockBytes) != ARCHIVE_OK) failInArchive();
  seekMember(memberSuffix);
}

void InputFile::failInArchive() const {
  const char* cause = archive_error_string(archive_.get());
  throw InputError(fmt::format("cannot read; it may be damaged or cut short ({})", cause ? cause : "it ends early"));
}

void InputFile::seekMember(std::string_view memberSuffix) {
  for (archive_entry* entry = nullptr;;) {
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status < ARCHIVE_WARN) failInArchive();
    if (archive_format(archive_.get()) == ARCHIVE_FORMAT_EMPTY) throw InputError("the file is empty");
    if (archive_format(archive_.get()) == ARCHIVE_FORMAT_RAW) return;
    if (status == ARCHIVE_EOF)
      throw InputError(fmt::format("the archive has no member NAME/NAME{}; unpack it and pass the file", memberSuffix));
    const char* name = archive_entry_pathname(entry);
    const std::filesystem::path member = name ? name : "";
    if (member.filename() == member.parent_path().filename().concat(memberSuffix)) return;
  }
}

void InputFile::readMore(std::string& text) {
  const std::size_t kept = text.size();
  text.resize(kept + kBlockBytes);
  const la_ssize_t added = archive_read_data(archive_.get(), text.data() + kept, kBlockBytes);
  if (added < 0) failInArchive();
  text.resize(kept + added);
  atEnd_ = added == 0;
}

std::optional<TextBlock> InputFile::nextBlock() {
  if (returned_) return std::exchange(returned_, std::nullopt);
  TextBlock block{.text = std::exchange(unfinishedLine_, {}), .firstLine = nextLine_};
  std::string& text = block.text;
  for (std::size_t searched = text.size(); !atEnd_; searched = text.size()) {
    readMore(text);
    if (nextLine_ == 1 && searched == 0) endsLinesInReturns_ = endsLinesInReturns(text);
    if (endsLinesInReturns_) std::replace(text.data() + searched, text.data() + text.size(), '\r', '\n');
    const std::size_t firstFeed = text.find('\n', searched);
    if (std::min(firstFeed, text.size()) > kMaxLineBytes)
      throw InputError(fmt::format("line {}: longer than the limit of {} MiB", nextLine_, kMaxLineBytes >> 20));
    if (firstFeed == std::string::npos) continue;
    const std::size_t whole = text.rfind('\n') + 1;
    unfinishedLine_ = text.substr(whole);
    text.resize(whole);
    break;
  }
  if (block.firstLine == 1 && text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (block.firstLine == 1 && (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")))
    throw InputError("the text is UTF-16; save it as UTF-8 or ASCII");
  if (text.empty()) return std::nullopt;
  if (text.back() != '\n') {
    // The last line, which may be many if an editor changed the endings on the way.
    std::ranges::replace(text, '\r', '\n');
    text += '\n';
  }
  nextLine_ += std::ranges::count(text, '\n');
  return block;
}

}  // namespace lcd::matrices
