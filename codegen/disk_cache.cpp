#include "codegen/disk_cache.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <sys/resource.h>
#include <unistd.h>

#include <optional>

namespace lcd::codegen {
namespace {

namespace fs = llvm::sys::fs;

constexpr llvm::CachePruningPolicy kPruning{
    .Expiration = std::chrono::days(30), .MaxSizePercentageOfAvailableSpace = 0, .MaxSizeFiles = 4096};

std::string digestOf(llvm::ArrayRef<llvm::StringRef> parts) {
  llvm::BLAKE3 hash;
  for (const llvm::StringRef part : parts) {
    hash.update(fmt::format("{}:", part.size()));
    hash.update(part);
  }
  return llvm::toHex(hash.final());
}

/// Taken on loading, since the file may be replaced while a process runs.
const std::string kBuild = []() noexcept {
  Dl_info library{};
  fs::file_status status;
  if (!dladdr(&kPruning, &library) || fs::status(library.dli_fname, status)) return std::string();
  return fmt::format("{} {}", status.getSize(), status.getLastModificationTime().time_since_epoch().count());
}();

/// Its files are run, so only a folder that no one else can write to is used.
std::optional<std::string> cacheFolder() {
  llvm::SmallString<0> folder;
  if (const char* chosen = secure_getenv("LCD_CACHE_DIR"))
    folder = chosen;
  else if (llvm::sys::path::cache_directory(folder))
    llvm::sys::path::append(folder, "lcd");
  fs::file_status status;
  if (kBuild.empty() || folder.empty() || fs::create_directories(folder, true, fs::owner_all) ||
      fs::status(folder, status) || status.getUser() != geteuid() ||
      status.permissions() & (fs::group_write | fs::others_write))
    return std::nullopt;
  return std::string(folder);
}

void store(const std::string& path, std::string_view contents) {
  // A write past this limit would end the process with a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || contents.size() > limit.rlim_cur) return;
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  std::ignore = write(file, contents.data(), contents.size());
  close(file);
}

}  // namespace

std::string cachedOnDisk(llvm::ArrayRef<llvm::StringRef> key, llvm::function_ref<std::string()> make) {
  const std::optional<std::string> folder = cacheFolder();
  if (!folder) return make();
  const std::string name = digestOf({kBuild, digestOf(key)});
  // LLVM prunes only files with this prefix.
  const std::string path = fmt::format("{}/llvmcache-{}", *folder, name);
  // A file starts with a digest of the rest, so one that is damaged or still being written counts as absent.
  if (const auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false,
                                                    /*IsVolatile=*/true)) {
    const auto [digest, stored] = (*file)->getBuffer().split('\n');
    if (digest == digestOf({name, stored})) return stored.str();
  }
  std::string made = make();
  const std::string contents = digestOf({name, made}) + '\n' + made;
  store(path, contents);
  llvm::pruneCache(*folder, kPruning);
  return made;
}

}  // namespace lcd::codegen
