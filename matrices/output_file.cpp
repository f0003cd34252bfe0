#include "lcd/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include "lcd/error.h"

namespace lcd {
namespace {

std::string cannotWrite(const std::filesystem::path& path) {
  return fmt::format("{}: cannot write: {}", path.native(), std::generic_category().message(errno));
}

/// The standard stream that is open on this file. Writing through it keeps what else the process prints there.
std::optional<int> standardStreamOn(const struct stat& file) {
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat stream{};
    if (fstat(descriptor, &stream) == 0 && stream.st_dev == file.st_dev && stream.st_ino == file.st_ino)
      return descriptor;
  }
  return std::nullopt;
}

/// A closed pipe and a limit on file size raise signals that would end the process. While this lives they do not, so
/// that the write fails instead.
class MutedWriteSignals {
 public:
  MutedWriteSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGPIPE);
    sigaddset(&signals_, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals_, &previous_);
  }
  MutedWriteSignals(const MutedWriteSignals&) = delete;
  MutedWriteSignals& operator=(const MutedWriteSignals&) = delete;
  ~MutedWriteSignals() {
    constexpr timespec kAtOnce{};
    sigtimedwait(&signals_, nullptr, &kAtOnce);
    pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
  }

 private:
  sigset_t signals_{};
  sigset_t previous_{};
};

/// Where a link to a file that does not exist yet leads; any other path as it is.
std::filesystem::path endOfLinks(std::filesystem::path path) {
  while (std::filesystem::is_symlink(path)) path = path.parent_path() / std::filesystem::read_symlink(path);
  return path;
}

constexpr const char* kOpenFiles = "/proc/self/fd";

/// A file that has no name yet vanishes with the process, however that ends. NFS has none such, and gets the name now.
int createTemporary(const std::filesystem::path& name) {
  const std::filesystem::path folder = name.parent_path() / ".";
  const int unnamed =
      access(kOpenFiles, F_OK) == 0 ? open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE) : -1;
  return unnamed >= 0 ? unnamed : open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
}

/// Or else a power cut could keep the rename and lose the text. A file system that cannot flush says EINVAL.
bool reachesDisk(int descriptor) { return fdatasync(descriptor) == 0 || errno == EINVAL; }

/// False if the file has no name and cannot get this one.
bool ensureNamed(int descriptor, const std::filesystem::path& name) {
  struct stat file{};
  return (fstat(descriptor, &file) == 0 && file.st_nlink > 0) ||
         linkat(AT_FDCWD, fmt::format("{}/{}", kOpenFiles, descriptor).c_str(), AT_FDCWD, name.c_str(),
                AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace

OutputFile::OutputFile(std::filesystem::path path) : path_(std::move(path)) {
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (const std::optional<int> stream = exists ? standardStreamOn(existing) : std::nullopt) {
    std::fflush(nullptr);
    descriptor_ = fcntl(*stream, F_DUPFD_CLOEXEC, 0);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (exists ? access(path_.c_str(), W_OK) == 0 : errno == ENOENT && path_.has_filename()) {
    destination_ = exists ? std::filesystem::canonical(path_) : endOfLinks(path_);  // A link stays a link.
    temporary_ = destination_.parent_path() / fmt::format(".lcd-{:08x}.tmp", std::random_device{}());
    descriptor_ = createTemporary(temporary_);
    if (exists && descriptor_ >= 0) fchmod(descriptor_, existing.st_mode & ACCESSPERMS);
  }
  if (descriptor_ < 0) throw InputError(cannotWrite(path_));
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view text) {
  const MutedWriteSignals muted;
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor_, text.data(), text.size());
    if (written < 0 && errno != EINTR) throw DeviceError(cannotWrite(path_));
    if (written > 0) text.remove_prefix(written);
  }
}

void OutputFile::commit() {
  if (!temporary_.empty() && !(reachesDisk(descriptor_) && ensureNamed(descriptor_, temporary_)))
    throw DeviceError(cannotWrite(path_));
  if (close(std::exchange(descriptor_, -1)) != 0) throw DeviceError(cannotWrite(path_));
  if (temporary_.empty()) return;
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) throw DeviceError(cannotWrite(path_));
  temporary_.clear();
}

}  // namespace lcd
