#include "cli/remote/layout.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"
#include "common/resp/error_code.hpp"

namespace picket::cli {
namespace {

/// A key of the slot that no application is likely to have.
std::string probe_key(Slot slot) { return fmt::format("picket-probe:{{{}}}", tag_in_slot(slot)); }

/// What a server says when it is asked for a key that it lacks.
struct ProbeAnswer {
  std::optional<Address> owner;
  bool half_moved = false;
};

Result<ProbeAnswer> read_probe(RemoteServer& server) {
  const resp::Value reply = TRY(server.read());
  const Address& own = server.endpoint().address;
  if (!is_error(reply)) return ProbeAnswer{own};
  const resp::ErrorCode& code = resp::ErrorCode::of(reply.text);
  if (code == resp::codes::kAsk) return ProbeAnswer{own, true};
  if (reply.text.starts_with("CLUSTERDOWN Hash slot not served")) return ProbeAnswer{};
  if (code != resp::codes::kMoved) return server.refusal("PTTL", reply);
  // An IPv6 host comes without brackets, and no host at all means the one that answered.
  const std::string_view place = reply.text.substr(reply.text.rfind(' ') + 1);
  const size_t colon = place.rfind(':');
  const std::optional<uint64_t> port = to_unsigned(place.substr(colon + 1));
  if (colon == place.npos || !port || *port > UINT16_MAX) return server.refusal("PTTL", reply);
  const std::string host{colon == 0 ? own.host : place.substr(0, colon)};
  return ProbeAnswer{Address{host, static_cast<uint16_t>(*port)}};
}

size_t index_in(std::vector<Address>& servers, const Address& server) {
  const size_t index = std::ranges::find(servers, server) - servers.begin();
  if (index == servers.size()) servers.push_back(server);
  return index;
}

Status probe_slots(RemoteServer& server, const std::vector<Slot>& slots, Layout& layout) {
  for (const Slot slot : slots) server.requests().bulks({"PTTL", probe_key(slot)});
  for (const Slot slot : slots) {
    const ProbeAnswer answer = TRY(read_probe(server));
    if (!answer.owner) continue;
    const size_t owner = index_in(layout.servers, *answer.owner);
    const bool disputed = layout.slots[slot].value_or(owner) != owner;
    if (answer.half_moved || disputed) layout.half_moved.push_back(slot);
    if (!disputed) layout.slots[slot] = owner;
  }
  return {};
}

Status probe_databases(RemoteServer& server, Layout& layout) {
  for (int db = 1; db < kDatabaseCount && TRY(server.select(db)); ++db) {
    server.requests().bulks({"PTTL", probe_key(0)});
    const ProbeAnswer answer = TRY(read_probe(server));
    if (!answer.owner) return fail("no shard of {} serves database {}", server.name(), db);
    layout.databases[db] = index_in(layout.servers, *answer.owner);
  }
  return {};
}

std::vector<Slot> slots_of(const Layout& layout, std::optional<size_t> owner) {
  std::vector<Slot> found;
  for (Slot slot = 0; slot < kSlotCount; ++slot) {
    if (layout.slots[slot] == owner) found.push_back(slot);
  }
  return found;
}

}  // namespace

Result<Layout> Layout::as_seen_by(RemoteServer& server) {
  if (TRY(server.info("cluster"))["cluster_enabled"] != "1") return lone(server.endpoint().address);
  Layout layout{.slots = std::vector<std::optional<size_t>>(kSlotCount)};
  TRY(server.select(0));
  TRY(probe_slots(server, slots_of(layout, std::nullopt), layout));
  return layout;
}

Result<Layout> Layout::discover(RemoteServer& any) {
  Layout layout = TRY(as_seen_by(any));
  if (!layout.is_cluster()) return layout;
  // Only its owner knows that a slot is on its way out.
  for (size_t index = 0, named = layout.servers.size(); index < named; ++index) {
    if (layout.servers[index] == any.endpoint().address) continue;
    const auto other = TRY(RemoteServer::open(any.endpoint().at(layout.servers[index])));
    TRY(probe_slots(*other, slots_of(layout, index), layout));
  }
  if (!TRY(any.info("server"))["picket_version"].empty()) {
    // Unlike Redis Cluster, Picket leaves no slot unassigned.
    const std::vector<Slot> unserved = slots_of(layout, std::nullopt);
    if (!unserved.empty()) return fail("no shard of {} serves slot {}", any.name(), unserved[0]);
    TRY(probe_databases(any, layout));
  }
  if (layout.servers.empty()) return fail("the cluster of {} serves no slot", any.name());
  return layout;
}

std::optional<size_t> Layout::owner(int db, Slot slot) const {
  if (!is_cluster()) return 0;
  const auto whole = databases.find(db);
  return whole != databases.end() ? whole->second : slots[slot];
}

bool Layout::is_owner(const Address& server, int db, Slot slot) const {
  const std::optional<size_t> index = owner(db, slot);
  return index && servers[*index] == server;
}

}  // namespace picket::cli
