#include "cli/drill/socket_owner.hpp"

#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

namespace picket::cli {
namespace {

// These two give what a descriptor of the connection links to, or nothing.

/// Takes microseconds, so it adds nothing to an outage. Not every kernel offers it.
std::string ask_kernel_for_socket(uint16_t from, uint16_t to) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{{sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST}, {AF_INET, IPPROTO_TCP}};
  request.body.id = {htons(from),
                     htons(to),
                     {htonl(INADDR_LOOPBACK)},
                     {htonl(INADDR_LOOPBACK)},
                     0,
                     {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  if (kernel < 0) return {};
  const bool answered = send(kernel, &request, sizeof(request), 0) > 0 &&
                        recv(kernel, &reply, sizeof(reply), MSG_DONTWAIT) > 0 &&
                        reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
  close(kernel);
  return answered ? fmt::format("socket:[{}]", reply.body.idiag_inode) : "";
}

std::string search_socket_tables(uint16_t from, uint16_t to) {
  constexpr size_t kLocal = 1;
  constexpr size_t kRemote = 2;
  constexpr size_t kInode = 9;
  const std::string local_port = fmt::format(":{:04X}", from);
  // gRPC reaches IPv4 addresses with IPv6 sockets.
  for (const char* path : {"/proc/net/tcp6", "/proc/net/tcp"}) {
    std::ifstream table{path};
    for (std::string line; std::getline(table, line);) {
      if (line.find(local_port) == std::string::npos) continue;
      std::array<std::string, kInode + 1> columns;
      std::istringstream words{line};
      for (std::string& column : columns) words >> column;
      if (columns[kLocal].ends_with(local_port) &&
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
  std::string name = ask_kernel_for_socket(from, to);
  // A table that changes while it is read may skip a line.
  for (int tries = 0; tries < 3 && name.empty(); ++tries) name = search_socket_tables(from, to);
  for (size_t index = 0; index < children.size() && !name.empty(); ++index) {
    if (has_descriptor(children[index], name)) return index;
  }
  return std::nullopt;
}

}  // namespace picket::cli
