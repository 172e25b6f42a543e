#include "cli/drill/socket_owner.hpp"

#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <fmt/format.h>

namespace picket::cli {
namespace {

/// What a descriptor of that connection links to; empty if the kernel's tables lack it.
std::string socket_name(uint16_t from, uint16_t to) {
  constexpr size_t kLocal = 1;
  constexpr size_t kRemote = 2;
  constexpr size_t kInode = 9;
  // gRPC reaches IPv4 addresses with IPv6 sockets.
  for (const char* path : {"/proc/net/tcp6", "/proc/net/tcp"}) {
    std::ifstream table{path};
    for (std::string line; std::getline(table, line);) {
      if (line.find(fmt::format(":{:04X} ", from)) == std::string::npos) continue;
      std::array<std::string, kInode + 1> columns;
      std::istringstream words{line};
      for (std::string& column : columns) words >> column;
      if (columns[kLocal].ends_with(fmt::format(":{:04X}", from)) &&
          columns[kRemote].ends_with(fmt::format(":{:04X}", to)) && columns[kInode] != "0")
        return fmt::format("socket:[{}]", columns[kInode]);
    }
  }
  return {};
}

bool has_descriptor(pid_t child, const std::string& name) {
  namespace fs = std::filesystem;
  std::error_code problem;
  for (fs::directory_iterator next{fmt::format("/proc/{}/fd", child), problem};
       !problem && next != end(next); next.increment(problem)) {
    if (std::error_code closed; fs::read_symlink(next->path(), closed) == name) return true;
  }
  return false;
}

}  // namespace

std::optional<size_t> find_socket_owner(std::span<const pid_t> children, uint16_t from,
                                        uint16_t to) {
  // A table that changes while it is read may skip a line.
  std::string name;
  for (int tries = 0; tries < 3 && name.empty(); ++tries) name = socket_name(from, to);
  for (size_t index = 0; index < children.size() && !name.empty(); ++index) {
    if (has_descriptor(children[index], name)) return index;
  }
  return std::nullopt;
}

}  // namespace picket::cli
