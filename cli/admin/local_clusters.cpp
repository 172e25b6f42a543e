#include "cli/admin/local_clusters.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.hpp"

namespace picket::cli {
namespace {

namespace fs = std::filesystem;

/// Whoever can write a notice chooses where a command, with its password, goes.
Status check_private(const fs::path& folder) {
  struct stat facts {};
  if (lstat(folder.c_str(), &facts) != 0) {
    return fail("cannot use {}: {}", folder.string(), std::strerror(errno));
  }
  if (S_ISDIR(facts.st_mode) && facts.st_uid == geteuid() &&
      (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
    return {};
  }
  return fail("{} is not a folder that only you can write to", folder.string());
}

/// In another network namespace, a loopback address is another server.
std::string notice_prefix() {
  struct stat network {};
  return fmt::format("up-{}-", stat("/proc/self/ns/net", &network) == 0 ? network.st_ino : 0);
}

bool is_locked(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return false;
  flock lock{.l_type = F_RDLCK};
  const bool locked = fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  close(descriptor);
  return locked;
}

}  // namespace

fs::path notice_folder() {
  const char* runtime = std::getenv("XDG_RUNTIME_DIR");
  // After `su`, the variable may still name another user's folder.
  if (runtime != nullptr && runtime[0] == '/' && check_private(runtime)) {
    return fs::path{runtime} / "picket";
  }
  return fmt::format("/tmp/picket-{}", geteuid());
}

Notice::~Notice() {
  if (descriptor_ < 0) return;
  unlink(path_.c_str());
  close(descriptor_);
}

Status Notice::post(const fs::path& folder, uint16_t port, const RunningCluster& cluster) {
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return fail("cannot make {}: {}", folder.string(), std::strerror(errno));
  }
  TRY(check_private(folder));
  const fs::path path = folder / fmt::format("{}{}", notice_prefix(), port);
  if (is_locked(path)) return fail("another `picket up` holds {}", path.string());

  path_ = path;
  descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
  const std::string text = fmt::format("{}\n{}\n", cluster.sentinels, printable(cluster.dir));
  const flock lock{.l_type = F_WRLCK};
  // The lock comes last, so a notice that counts is whole.
  if (descriptor_ < 0 || write(descriptor_, text.data(), text.size()) != std::ssize(text) ||
      fcntl(descriptor_, F_OFD_SETLK, &lock) != 0) {
    return fail("cannot write {}: {}", path.string(), std::strerror(errno));
  }
  return {};
}

Result<std::vector<RunningCluster>> running_clusters(const fs::path& folder) {
  std::vector<RunningCluster> running;
  std::error_code problem;
  if (!fs::exists(folder, problem)) return running;
  TRY(check_private(folder));
  const std::string prefix = notice_prefix();
  for (const fs::directory_entry& entry : fs::directory_iterator{folder, problem}) {
    const fs::path& path = entry.path();
    if (!path.filename().string().starts_with(prefix) || !is_locked(path)) continue;
    std::ifstream file{path};
    RunningCluster cluster;
    if (std::getline(file, cluster.sentinels) && std::getline(file, cluster.dir)) {
      running.push_back(std::move(cluster));
    }
  }
  std::ranges::sort(running, {}, &RunningCluster::sentinels);
  return running;
}

Result<std::string> choose_sentinels(const std::vector<RunningCluster>& running,
                                     const std::string& usual) {
  if (running.size() == 1) return running.front().sentinels;
  if (running.empty() || std::ranges::count(running, usual, &RunningCluster::sentinels) > 0) {
    return usual;
  }
  std::string choices;
  for (const RunningCluster& cluster : running) {
    choices += fmt::format("\n  --sentinels {}    for {}", cluster.sentinels, cluster.dir);
  }
  return fail("several clusters of `picket up` are running; name one:{}", choices);
}

}  // namespace picket::cli
