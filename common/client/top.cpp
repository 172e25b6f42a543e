#include "common/client/top.hpp"

#include <algorithm>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "common/base/numbers.hpp"
#include "common/base/utf8.hpp"

namespace picket::client {
namespace {

namespace json = boost::json;

template <class Item>
void keep_greatest(std::vector<Item>& items) {
  std::ranges::stable_sort(items, std::greater{}, &Item::amount);
  items.resize(std::min(items.size(), TopLists::kListed));
}

json::array json_of(const auto& items, const auto& convert) {
  json::array list;
  for (const auto& item : items) list.emplace_back(convert(item));
  return list;
}

json::object key_json(const TopLists::Key& it, std::string_view unit) {
  json::object entry{
      {"key", as_utf8(it.key)}, {"db", it.db}, {"shard", as_utf8(it.shard)}, {unit, it.amount}};
  if (!it.type.empty()) entry["type"] = as_utf8(it.type);
  return entry;
}

}  // namespace

std::string TopLists::json() const {
  const auto client_json = [](const Client& it) {
    return json::object{{"address", as_utf8(it.address)},
                        {"name", as_utf8(it.name)},
                        {"server", as_utf8(it.server)},
                        {"commands_per_second", it.amount}};
  };
  const auto slow_json = [](const SlowCommand& it) {
    return json::object{{"command", as_utf8(it.command)},
                        {"microseconds", it.amount},
                        {"time", it.time},
                        {"shard", as_utf8(it.shard)},
                        {"client", as_utf8(it.client)}};
  };
  return json::serialize(json::object{
      {"hot_keys", json_of(hot_keys, [](auto& it) { return key_json(it, "commands_per_second"); })},
      {"big_keys", json_of(big_keys, [](auto& it) { return key_json(it, "bytes"); })},
      {"busy_clients", json_of(busy_clients, client_json)},
      {"slow_commands", json_of(slow_commands, slow_json)},
      {"unsearched_keys", unsearched_keys},
      {"missing", json_of(missing, as_utf8)}});
}

TopRound::TopRound(io::Loop& loop, const topology::Topology& topology, const Login& login,
                   std::function<void(TopLists)> done)
    : deadline_(loop), done_(std::move(done)) {
  const auto ask = [&](const std::string& shard, const topology::Addresses& addresses) {
    Source& source = sources_.emplace_back();
    source.shard = shard;
    source.line.emplace(loop, addresses.peer, login, kPatience,
                        [this, &source] { on_news(source); });
    source.line->requests().bulks({"PICKET", "TOP"});
  };
  for (const topology::NodeRecord& node : topology.nodes) {
    const topology::Shard* shard = topology.shard(node.shard);
    if (shard != nullptr && shard->is_in_sync(node.member)) ask(node.shard, node.addresses);
  }
  for (const topology::ProxyRecord& proxy : topology.proxies) ask("", proxy.addresses);
  deadline_.after(kPatience, [this] { finish(); });
}

void TopRound::on_news(Source& source) {
  const std::optional<resp::Value> reply = source.line->take();
  if (source.is_done || (!reply && source.line->failure().empty())) return;
  source.is_done = true;
  if (reply && reply->type == resp::Value::Type::Array) {
    for (const resp::Value& row : reply->elements) add_row(source, row.elements);
  } else {
    lists_.missing.push_back(fmt::format("{}: {}", source.line->address().text(),
                                         reply ? reply->text : source.line->failure()));
  }
  if (std::ranges::all_of(sources_, &Source::is_done)) deadline_.after(0s, [this] { finish(); });
}

void TopRound::add_row(const Source& source, std::span<const resp::Value> row) {
  const auto text = [row](size_t i) { return std::string{i < row.size() ? row[i].text : ""}; };
  const auto number = [&](size_t i) { return to_integer(text(i)).value_or(0); };
  const std::string kind = text(0);
  const auto amount = static_cast<uint64_t>(number(1));
  if (kind == "hot") {
    // A shard's replicas may serve the same key.
    const auto known = std::ranges::find_if(lists_.hot_keys, [&](const TopLists::Key& it) {
      return it.shard == source.shard && it.db == number(2) && it.key == text(3);
    });
    known != lists_.hot_keys.end()
        ? void(known->amount += amount)
        : lists_.hot_keys.push_back({amount, text(3), number(2), source.shard});
  } else if (kind == "big") {
    lists_.big_keys.push_back({amount, text(3), number(2), source.shard, text(4)});
  } else if (kind == "client") {
    lists_.busy_clients.push_back({amount, text(2), text(3), source.line->address().text()});
  } else if (kind == "slow") {
    const std::string words = text(4).empty() ? text(3) : text(3) + " " + text(4);
    lists_.slow_commands.push_back({amount, number(2), words, source.shard, text(5)});
  } else if (kind == "unsearched") {
    lists_.unsearched_keys += amount;
  }
}

void TopRound::finish() {
  for (Source& source : sources_) {
    if (!std::exchange(source.is_done, true))
      lists_.missing.push_back(source.line->address().text() + ": no answer in time");
  }
  keep_greatest(lists_.hot_keys);
  keep_greatest(lists_.big_keys);
  keep_greatest(lists_.busy_clients);
  keep_greatest(lists_.slow_commands);
  std::function{done_}(std::move(lists_));
}

}  // namespace picket::client
