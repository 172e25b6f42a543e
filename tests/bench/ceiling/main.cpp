// The most that any server could reach here: it counts requests by their '*', and answers each with
// the same 64 bytes. Usage: ceiling_bench PORT

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace {

constexpr size_t kMostInput = 4096;

void watch(int epoll, int descriptor) {
  epoll_event wanted{EPOLLIN, {.fd = descriptor}};
  epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &wanted);
}

void answer(int client) {
  static const std::string reply = "$64\r\n" + std::string(64, 'v') + "\r\n";
  static const std::string replies = [] {
    std::string many;
    for (size_t i = 0; i < kMostInput; ++i) many += reply;
    return many;
  }();
  std::array<char, kMostInput> input;
  const ssize_t size = recv(client, input.data(), input.size(), 0);
  if (size <= 0) return void(close(client));
  const size_t requests = std::count(input.data(), input.data() + size, '*');
  send(client, replies.data(), requests * reply.size(), MSG_NOSIGNAL);
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const sockaddr_in address{AF_INET, htons(std::stoi(arguments[1])), {htonl(INADDR_LOOPBACK)}};
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int yes = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  if (bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener, SOMAXCONN) != 0) {
    std::perror("ceiling_bench");
    return 1;
  }
  const int epoll = epoll_create1(0);
  watch(epoll, listener);
  for (std::array<epoll_event, 128> events;;) {
    const int ready = epoll_wait(epoll, events.data(), events.size(), -1);
    for (int i = 0; i < ready; ++i) {
      const int descriptor = events[i].data.fd;
      descriptor == listener ? watch(epoll, accept(listener, nullptr, nullptr))
                             : answer(descriptor);
    }
  }
}
