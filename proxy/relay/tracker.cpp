#include "proxy/relay/tracker.hpp"

#include "proxy/relay/client.hpp"
#include "proxy/relay/transaction.hpp"

namespace picket::proxy {
namespace {

using frontend::Trackers;

void invalidate(Client& client, bool is_redirected, Trackers::Key key) {
  const Protocol protocol = client.identity.protocol;
  if (!Trackers::can_tell(protocol, is_redirected, client.is_subscribed())) return;
  client.push_even_if_blocked(
      encode(protocol, [key](resp::Writer& out) { Trackers::write_invalidation(out, key); }));
}

}  // namespace

Tracker::Tracker(Relay& relay)
    : relay_(relay),
      table_(std::bind_front(&Tracker::tell, this)),
      primaries_(relay.backend(),
                 {encode_request({"CLIENT", "TRACKING", "ON", "BCAST"}),
                  encode_request({"PICKET", "CONFIRM"}),
                  std::bind_front(&Tracker::on_message, this), [this] { table_.on_flushed(); }}) {}

void Tracker::when_ready(std::function<void()> then) {
  primaries_.when_settled(std::move(then));
  sync();
}

void Tracker::sync() {
  const bool is_needed = !table_.idle() || primaries_.is_awaited();
  primaries_.keep(is_needed ? Outposts::primaries(relay_.routes()) : std::vector<Outposts::Site>{});
}

void Tracker::stop(uint64_t id) {
  table_.stop(id);
  queued_reads_.erase(id);
}

void Tracker::on_request(Client& client, const catalog::Command* command, Args args) {
  using catalog::Category;
  const uint64_t id = client.id();
  Mode* mode = table_.find(id);
  if (mode == nullptr) return;
  auto& reads = queued_reads_[id];
  if (command != nullptr && command->categories.any(Category::Read | Category::Scripting) &&
      (mode->broadcast || Trackers::caches(*mode))) {
    const auto db = static_cast<uint8_t>(client.in_transaction() ? client.transaction().database()
                                                                 : client.database);
    catalog::for_each_key(*command, args, [&](size_t index, catalog::KeyAccess) {
      reads.emplace_back(Place{db, slot_of(args[index])}, args[index]);
    });
  }
  if (client.in_transaction()) {
    // It runs only after the reads that it is about.
    if (command != nullptr && command->name == "client|caching")
      mode->exception |=
          mode->opt_in ? iequals(args[2], "yes") : mode->opt_out && iequals(args[2], "no");
    return;
  }
  const Routes& routes = relay_.routes();
  for (const auto& [place, key] : std::exchange(reads, {})) {
    if (!primaries_.is_live(routes.shard(routes.owner(place)))) {
      tell(id, *mode, key);
    } else if (!mode->broadcast) {
      table_.remember(id, key, kMaxKeys);
    }
  }
  if (command == nullptr || command->root().name != "client") mode->exception = false;
}

void Tracker::on_message(std::string_view message) {
  const Result<resp::Value> push = decode(message);
  if (!push || push->elements.size() < 2) return;
  const resp::Value& keys = push->elements[1];
  if (keys.type == resp::Value::Type::Null) return table_.on_flushed();
  const uint64_t author = push->elements.size() > 2 ? push->elements[2].integer : 0;
  const Mode* mode = table_.find(author);
  for (const resp::Value& key : keys.elements) {
    table_.on_key_changed(author, key.text);
    // It was not told, and may have read the key since it wrote it.
    if (mode != nullptr && mode->no_loop && !mode->broadcast)
      table_.remember(author, key.text, kMaxKeys);
  }
}

void Tracker::tell(uint64_t id, Mode& mode, Trackers::Key key) {
  if (Client* target = relay_.find_client(mode.redirect != 0 ? mode.redirect : id))
    return invalidate(*target, mode.redirect != 0, key);
  if (letters_.empty()) relay_.host().wake();
  letters_.push_back({id, mode.redirect, std::optional<std::string>{key}});
}

void Tracker::flush() {
  if (letters_.empty()) return;
  const auto letters = std::make_shared<std::vector<Letter>>(std::exchange(letters_, {}));
  relay_.host().on_every_relay(
      [letters](Relay& relay) {
        for (Letter& letter : *letters) {
          Client* target = relay.find_client(letter.to);
          if (target != nullptr) invalidate(*target, true, letter.key);
          letter.is_delivered |= target != nullptr;
        }
      },
      [this, letters] {
        for (const Letter& letter : *letters) {
          if (!letter.is_delivered) report_broken_redirect(letter);
        }
      });
}

void Tracker::report_broken_redirect(const Letter& letter) {
  Client* client = relay_.find_client(letter.from);
  Mode* mode = table_.find(letter.from);
  if (client == nullptr || mode == nullptr || mode->redirect != letter.to) return;
  mode->redirect_broken = true;
  if (client->identity.protocol != Protocol::Resp3) return;
  client->push(encode(Protocol::Resp3,
                      [&](resp::Writer& out) { Trackers::write_broken_redirect(out, letter.to); }));
}

}  // namespace picket::proxy
