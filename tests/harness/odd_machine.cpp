// Preloaded into a server, this stands in for a kernel and a disk that the test machine lacks.
// disks.py builds it and says what each variable does.
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

/// Only for calls from the program itself: an allocator is built for its machine's pages.
long pretended_page_size(const void* caller) {
  Dl_info origin{};
  if (dladdr(caller, &origin) == 0 || std::strstr(origin.dli_fname, ".so") != nullptr) return 0;
  const char* size = std::getenv("ODD_PAGE_SIZE");
  return size != nullptr ? std::strtol(size, nullptr, 10) : 0;
}

/// The link that ODD_STALL names holds a kind of call and a part of a path, as in "write .log".
bool is_stalled(const std::string& kind, int descriptor) {
  const char* order_path = std::getenv("ODD_STALL");
  char order[256] = {};
  if (order_path == nullptr || readlink(order_path, order, sizeof order - 1) < 0) return false;
  char path[4096] = {};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  if (readlink(link.c_str(), path, sizeof path - 1) < 0) return false;
  return std::string{order}.starts_with(kind) && std::strstr(path, order + kind.size()) != nullptr;
}

void stall(const std::string& kind, int descriptor) {
  if (!is_stalled(kind, descriptor)) return;
  constexpr char kNotice[] = "the disk stalls\n";
  syscall(SYS_write, STDERR_FILENO, kNotice, sizeof kNotice - 1);
  while (is_stalled(kind, descriptor)) usleep(2000);
}

}  // namespace

extern "C" {

long sysconf(int name) noexcept {
  const long page = pretended_page_size(__builtin_return_address(0));
  if (name == _SC_PAGESIZE && page != 0) return page;
  return reinterpret_cast<long (*)(int)>(dlsym(RTLD_NEXT, "sysconf"))(name);
}

/// As a kernel does, it refuses a start inside a page, and rounds the length up.
int madvise(void* start, size_t length, int advice) noexcept {
  if (const size_t page = pretended_page_size(__builtin_return_address(0)); page != 0) {
    if (reinterpret_cast<uintptr_t>(start) % page != 0) {
      errno = EINVAL;
      return -1;
    }
    length = (length + page - 1) / page * page;
  }
  return static_cast<int>(syscall(SYS_madvise, start, length, advice));
}

/// NFS grants an exclusive lock only on a file that is open for writing.
int flock(int descriptor, int operation) noexcept {
  if (std::getenv("ODD_LOCKS") != nullptr && (operation & LOCK_EX) != 0 &&
      (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) {
    errno = EBADF;
    return -1;
  }
  return static_cast<int>(syscall(SYS_flock, descriptor, operation));
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t position) {
  stall("write ", descriptor);
  return syscall(SYS_pwrite64, descriptor, bytes, size, position);
}

void* mmap(void* at, size_t length, int protection, int flags, int descriptor,
           off_t from) noexcept {
  if (descriptor >= 0) stall("map ", descriptor);
  return reinterpret_cast<void*>(
      syscall(SYS_mmap, at, length, protection, flags, descriptor, from));
}

ssize_t pread(int descriptor, void* bytes, size_t size, off_t position) {
  stall("read ", descriptor);
  return syscall(SYS_pread64, descriptor, bytes, size, position);
}
}
