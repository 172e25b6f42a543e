#include "node/mirror/target.hpp"

#include <list>

#include "common/base/numbers.hpp"
#include "common/catalog/command.hpp"
#include "node/feed/standby.hpp"
#include "node/mirror/transaction.hpp"

namespace picket::node::mirror {
namespace {

const std::string kPositionKey{feed::kMirrorKey};

/// Touches a watched mark that is not as expected, so that the transaction after it does not run.
/// That spares each slot a round trip.
const std::string kGuardScript =
    "if (redis.call('GET', KEYS[1]) or '0') ~= ARGV[1] then redis.call('INCRBY', KEYS[1], 0) end";

std::string mark_of(Slot slot) { return fmt::format("{}:{{{}}}", kPositionKey, tag_in_slot(slot)); }

Slot slot_of_step(const Step& step) {
  const std::vector<std::string_view> words{step.words.begin(), step.words.end()};
  Slot slot = 0;
  if (const catalog::Command* command = catalog::identify(words)) {
    catalog::for_each_key(*command, words,
                          [&](size_t index, catalog::KeyAccess) { slot = slot_of(words[index]); });
  }
  return slot;
}

}  // namespace

Server& Target::dial(const Address& address) {
  if (destination_.on_dial) destination_.on_dial(address);
  return servers_.emplace_back(strand_, address, destination_.login, destination_.patience);
}

Status Target::connect() {
  std::vector<Address>& addresses = destination_.addresses;
  // Each try starts at another node of a cluster, in case this one is down.
  std::ranges::rotate(addresses, addresses.begin() + 1);
  Server& seed = dial(addresses.back());
  is_picket_ = !TRY(seed.info("server", "picket_version")).empty();
  is_redis_70_ = TRY(seed.info("server", "redis_version")).starts_with("7.0.");
  cluster_id_ = TRY(seed.info("server", "picket_cluster_id"));
  if (is_picket_) TRY(seed.call({"CLIENT", "CAPA", "picket-mirror"}));
  if (TRY(seed.info("cluster", "cluster_enabled")) != "1" || is_picket_) return {};
  return learn_slots(seed);
}

Status Target::learn_slots(Server& seed) {
  const Address seed_address = seed.address();
  std::vector<std::optional<Address>> primaries(kSlotCount);
  for (const resp::Value& range : TRY(seed.call({"CLUSTER", "SLOTS"})).elements) {
    const std::vector<resp::Value>& fields = range.elements;
    if (fields.size() < 3 || fields[2].elements.size() < 2 || fields[0].integer < 0 ||
        fields[0].integer > fields[1].integer || fields[1].integer >= kSlotCount) {
      return fail("the slots of {} make no sense", seed_address.text());
    }
    const std::string_view host = fields[2].elements[0].text;
    const Address primary{host.empty() ? seed_address.host : std::string{host},
                          static_cast<uint16_t>(fields[2].elements[1].integer)};
    replicas_[primary] = fields.size() - 3;
    std::fill(primaries.begin() + fields[0].integer, primaries.begin() + fields[1].integer + 1,
              primary);
  }
  if (!std::ranges::all_of(primaries, &std::optional<Address>::has_value))
    return fail("the cluster of {} has slots that nobody serves", seed_address.text());
  servers_.clear();
  std::map<Address, Server*> by_address;
  for (const auto& [primary, replicas] : replicas_) {
    by_address[primary] = &dial(primary);
    if (std::ranges::count(destination_.addresses, primary) == 0)
      destination_.addresses.push_back(primary);
  }
  for (const auto& primary : primaries) owners_.push_back(by_address[*primary]);
  return {};
}

bool Target::is_unwelcome() const { return std::ranges::any_of(servers_, &Server::is_unwelcome); }

Server& Target::server_of(std::string_view key) {
  return is_cluster() ? *owners_[slot_of(key)] : servers_.front();
}

Result<std::string> Target::read_position() {
  Server& server = server_of(kPositionKey);
  TRY(server.select(0));
  return position_ = TRY(server.call({"GET", kPositionKey})).text;
}

Status Target::commit(std::vector<Step> steps, Position& position) {
  TRY(drop_foreign_databases(steps, position.omissions));
  if (is_cluster()) TRY(commit_by_slot(std::exchange(steps, {}), position.omissions));
  const uint64_t omitted = position.omissions.count;
  TRY(swap_position(std::move(steps), &position));
  return position.omissions.count == omitted ? Status{} : swap_position({}, &position);
}

/// A SELECT that fails inside a transaction would send what follows to the wrong database.
Status Target::drop_foreign_databases(std::vector<Step>& steps, Omissions& omissions) {
  Server& server = servers_.front();
  for (const Step& step : steps) {
    if (has_database_.contains(step.db)) continue;
    TRY(server.select(0));
    server.send({"SELECT", std::to_string(step.db)});
    const resp::Value reply = TRY(server.read());
    if (is_error(reply) && !reply.text.starts_with("ERR "))
      return fail("{} refused SELECT: {}", server.address().text(), printable(reply.text));
    has_database_[step.db] = !is_error(reply);
    if (!is_error(reply)) TRY(server.call({"SELECT", "0"}));
  }
  std::erase_if(steps, [&](const Step& step) {
    if (!has_database_[step.db]) omissions.add(step, "it has no such database");
    return !has_database_[step.db];
  });
  return {};
}

/// A null position removes the key.
Status Target::swap_position(std::vector<Step> steps, Position* position) {
  Server& server = server_of(kPositionKey);
  TRY(server.select(0));
  const std::string next = position != nullptr ? position->encode() : "";
  Transaction transaction{
      server, std::move(steps),
      next.empty() ? Words{"DEL", kPositionKey} : Words{"SET", kPositionKey, next}};
  Omissions unused;
  do {
    server.send({"WATCH", kPositionKey});
    server.send({"GET", kPositionKey});
    TRY(server.require("WATCH"));
    if (TRY(server.require("GET")).text != position_)
      return fail("the position at {} has changed meanwhile", server.address().text());
    transaction.send();
  } while (!TRY(transaction.finish(position != nullptr ? position->omissions : unused)));
  position_ = next;
  return {};
}

Status Target::read_marks(const std::map<Slot, std::vector<Step>>& slots) {
  std::vector<Slot> unknown;
  for (const auto& [slot, steps] : slots) {
    if (marks_.contains(slot)) continue;
    unknown.push_back(slot);
    owners_[slot]->send({"GET", mark_of(slot)});
  }
  for (const Slot slot : unknown)
    marks_[slot] = to_unsigned(TRY(owners_[slot]->require("GET")).text).value_or(0);
  return {};
}

Status Target::commit_by_slot(std::vector<Step> steps, Omissions& omissions) {
  struct Share {
    Slot slot;
    uint64_t last;
    Transaction transaction;
  };
  std::map<Slot, std::vector<Step>> slots;
  for (Step& step : steps) slots[slot_of_step(step)].push_back(std::move(step));
  if (slots.empty()) return {};
  TRY(read_marks(slots));
  std::list<Share> shares;
  for (auto& [slot, own] : slots) {
    const uint64_t mark = marks_[slot];
    std::erase_if(own,
                  [mark](const Step& step) { return step.number != 0 && step.number <= mark; });
    if (own.empty()) continue;
    const uint64_t last = std::max(mark, own.back().number);
    shares.push_back(
        {slot,
         last,
         {*owners_[slot], std::move(own), {"SET", mark_of(slot), std::to_string(last)}}});
  }
  while (!shares.empty()) {
    for (Share& share : shares) {
      const std::string mark = mark_of(share.slot);
      owners_[share.slot]->send({"WATCH", mark});
      owners_[share.slot]->send(
          {"EVAL", kGuardScript, "1", mark, std::to_string(marks_[share.slot])});
      share.transaction.send();
    }
    for (Server& server : servers_) server.flush();
    for (auto share = shares.begin(); share != shares.end();) {
      TRY(owners_[share->slot]->require("WATCH"));
      TRY(owners_[share->slot]->require("EVAL"));
      const bool has_run = TRY(share->transaction.finish(omissions));
      if (has_run) marks_[share->slot] = share->last;
      share = has_run ? shares.erase(share) : std::next(share);
    }
  }
  // The position lives on another node, and must not outlast steps that a failover takes back.
  for (Server& server : servers_) {
    server.send({"WAIT", std::to_string(replicas_[server.address()]), "1000"});
    server.flush();
  }
  for (Server& server : servers_) {
    if (std::cmp_less(TRY(server.require("WAIT")).integer, replicas_[server.address()]))
      return fail("a replica of {} lags", server.address().text());
  }
  return {};
}

Status Target::broadcast(const Step& step, Omissions& omissions) {
  for (Server& server : servers_) {
    server.send(step.words);
    const resp::Value reply = TRY(server.read());
    // Each shard tells of the same deletion.
    if (!is_error(reply) || reply.text == "ERR Library not found") continue;
    if (!reply.text.starts_with("ERR "))
      return fail("{} refused {}: {}", server.address().text(), step.words[0],
                  printable(reply.text));
    omissions.add(step, reply.text);
  }
  return {};
}

Status Target::remove_position() {
  for (size_t slot = 0; slot < owners_.size(); ++slot)
    owners_[slot]->send({"DEL", mark_of(static_cast<Slot>(slot))});
  for (Server* owner : owners_) TRY(owner->require("DEL"));
  return swap_position({}, nullptr);
}

Status Target::scan(int db, std::string_view type, VisitPage visit) {
  for (Server& server : servers_) {
    Words request{"SCAN", "0", "COUNT", "1000"};
    if (!type.empty()) request.insert(request.end(), {"TYPE", std::string{type}});
    do {
      TRY(server.select(db));
      const resp::Value page = TRY(server.call(request));
      if (page.elements.size() != 2) return fail("{} cannot SCAN", server.address().text());
      request[1] = page.elements[0].text;
      Words keys;
      for (const resp::Value& key : page.elements[1].elements) {
        if (!feed::is_mirrors_own(db, key.text)) keys.emplace_back(key.text);
      }
      if (!keys.empty()) TRY(visit(server, keys));
    } while (request[1] != "0");
    TRY(server.select(0));
  }
  return {};
}

Result<std::vector<int>> Target::databases_in_use() {
  if (is_cluster()) return std::vector<int>{0};
  const std::string_view text = TRY(servers_.front().call({"INFO", "keyspace"})).text;
  std::vector<int> databases;
  for (int db = 0; db < kDatabaseCount; ++db) {
    if (db == 0 || text.find(fmt::format("\ndb{}:", db)) != text.npos) databases.push_back(db);
  }
  return databases;
}

Result<uint64_t> Target::evictions() {
  uint64_t sum = 0;
  for (Server& server : servers_)
    sum += to_unsigned(TRY(server.info("stats", "evicted_keys"))).value_or(0);
  return sum;
}

}  // namespace picket::node::mirror
