// picket top

#include "common/client/top.hpp"

#include <thread>

#include <unistd.h>

#include "cli/admin/admin.hpp"
#include "common/base/plural.hpp"

namespace picket::cli {
namespace {

using client::TopLists;

constexpr Duration kWatchedFor = 2s;
constexpr size_t kRowsShown = 10;

Result<TopLists> ask_everybody(Admin& admin, const ClusterAccess& access) {
  const topology::TopologyPtr topology = TRY(admin.inspect()).topology;
  runtime::EventLoop loop;
  TopLists lists;
  const client::TopRound round{loop, *topology, {.password = access.password}, [&](TopLists found) {
                                 lists = std::move(found);
                                 loop.stop();
                               }};
  loop.run();
  return lists;
}

template <class Item>
void print_list(std::string_view title, std::string_view unit, const std::vector<Item>& items,
                const auto& describe) {
  fmt::print("{}\n", title);
  if (items.empty()) fmt::print("  none\n");
  for (const Item& item : std::span{items}.first(std::min(items.size(), kRowsShown)))
    fmt::print("{:>12} {:<5}  {}\n", item.amount, unit, printable(describe(item)));
  fmt::print("\n");
}

void print_lists(const TopLists& lists) {
  const auto key = [](const TopLists::Key& it) {
    return fmt::format("{}  db {}  {}  {}", it.shard, it.db, quote(it.key), it.type);
  };
  print_list("Hot keys", "/s", lists.hot_keys, key);
  print_list(lists.unsearched_keys == 0 ? "Big keys"
                                        : fmt::format("Big keys ({} not searched yet)",
                                                      counted(lists.unsearched_keys, "key")),
             "bytes", lists.big_keys, key);
  print_list("Busy clients", "/s", lists.busy_clients, [](const TopLists::Client& it) {
    return fmt::format("{}  at {}  {}", it.address, it.server, it.name);
  });
  print_list("Slow commands", "us", lists.slow_commands, [](const TopLists::SlowCommand& it) {
    return fmt::format("{}  {}  {}", it.shard, it.client, it.command);
  });
  for (const std::string& problem : lists.missing)
    fmt::print("Not heard: {}\n", printable(problem));
}

}  // namespace

Status top(const TopOptions& options) {
  const auto admin = TRY(Admin::open(options.access));
  TRY(ask_everybody(*admin, options.access));
  while (true) {
    std::this_thread::sleep_for(kWatchedFor);
    const TopLists lists = TRY(ask_everybody(*admin, options.access));
    if (!options.once && !options.json && isatty(STDOUT_FILENO) != 0) fmt::print("\033[H\033[2J");
    options.json ? fmt::print("{}\n", lists.json()) : print_lists(lists);
    std::fflush(stdout);
    if (!options.once) continue;
    if (lists.missing.empty()) return {};
    return fail("the lists lack {}: {}", counted(lists.missing.size(), "process", "processes"),
                printable(lists.missing.front()));
  }
}

}  // namespace picket::cli
