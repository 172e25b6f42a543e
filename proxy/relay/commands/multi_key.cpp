// Commands whose keys have different slots, where they are not atomic: with `proxy-split-commands`,
// or below FeatureLevel::Transactions.

#include "common/base/numbers.hpp"
#include "common/catalog/split.hpp"
#include "proxy/relay/commands/plan.hpp"

namespace picket::proxy {
namespace {

/// Cutting by slot, not by shard, keeps each part valid however the slots move.
Status split_by_slot(Call& call, Args args) {
  const auto split = std::make_shared<catalog::Split>(TRY(
      catalog::Split::of(call.command, args, [](std::string_view key) { return slot_of(key); })));
  const bool writes = plan_for(call.command).writes;
  const Pending pending{call.client, writes ? Footprint{} : Footprint::several()};
  std::vector<Request*> parts;
  for (const auto& [slot, words] : split->parts()) {
    parts.push_back(&pending.part(static_cast<Slot>(slot), encode_request(words), writes));
  }
  pending.backend().submit_all(parts, [pending, split, writes](Replies replies) {
    pending.send_with([&](resp::Writer& out) -> Status {
      if (writes) TRY(resp::check_whole_write(replies));
      return split->merge(replies, out);
    });
  });
  return {};
}

/// A read-only command on keys that live apart. Their dumps are fetched, and a node runs it on the
/// copies, which keeps every option, error and reply exactly as they are on one slot.
///
/// Each key is given a share of `proxy-buffer-limit`. One that is larger sends only its size, and
/// is asked for again if all fit together. So no more than the limit ever arrives.
class Gathering : public std::enable_shared_from_this<Gathering> {
 public:
  Gathering(Call& call, Args args) : pending_(call.client), words_(args) {
    catalog::for_each_key(call.command, words_.args(), [this](size_t index, catalog::KeyAccess) {
      copies_.push_back({words_.args()[index]});
    });
  }

  void proceed() {
    size_t total = 0;
    std::vector<Copy*> missing;
    for (Copy& copy : copies_) {
      total += copy.size;
      if (!copy.dump) missing.push_back(&copy);
    }
    const size_t limit = pending_.backend().settings().proxy_buffer_limit;
    if (total > limit) {
      return pending_.send(encode_error(fmt::format(
          "{}. They are too large to gather (see proxy-buffer-limit)", cross_slot().message())));
    }
    missing.empty() ? run() : fetch(missing, (limit - total) / missing.size());
  }

 private:
  struct Copy {
    std::string_view key;
    size_t size = 0;
    std::optional<std::string> dump;
  };

  void fetch(const std::vector<Copy*>& missing, size_t spare) {
    const bool nodes_check =
        pending_.backend().routes().feature_level() >= topology::FeatureLevel::Audits;
    std::vector<Request*> parts;
    for (const Copy* copy : missing) {
      const NumberText most{copy->size + spare};
      parts.push_back(&pending_.part(
          slot_of(copy->key), nodes_check ? encode_request({"PICKET", "DUMP", copy->key, most})
                                          : encode_request({"DUMP", copy->key})));
    }
    pending_.backend().submit_all(parts, [self = shared_from_this(), missing](Replies replies) {
      const Status taken = take(replies, missing);
      taken ? self->proceed() : self->pending_.send(encode_error(taken.message()));
    });
  }

  static Status take(Replies replies, const std::vector<Copy*>& copies) {
    for (size_t i = 0; i < copies.size(); ++i) {
      const resp::Value value = TRY(decode(replies[i]));
      const bool only_size = value.type == resp::Value::Type::Integer;
      copies[i]->size = only_size ? static_cast<size_t>(value.integer) : value.text.size();
      if (!only_size) copies[i]->dump = value.text;
    }
    return {};
  }

  /// PICKET WITH count (key dump)... command...
  void run() const {
    const NumberText count{copies_.size()};
    std::vector<std::string_view> words{"PICKET", "WITH", count};
    for (const Copy& copy : copies_) words.insert(words.end(), {copy.key, *copy.dump});
    words.insert(words.end(), words_.args().begin(), words_.args().end());
    pending_.ask(pending_.part(slot_of(copies_.front().key), encode_request(words)),
                 [pending = pending_](std::string_view reply) { pending.send(reply); });
  }

  Pending pending_;
  OwnedArgs words_;
  std::vector<Copy> copies_;
};

Status gather(Call& call, Args args) {
  std::make_shared<Gathering>(call, args)->proceed();
  return {};
}

/// A shard channel has a slot whatever the client's database.
void use_database_zero(Client& /*client*/, Args /*args*/, Request& request) {
  request.envelope.place.database = 0;
}

}  // namespace

void add_multi_key_commands(Plans& plans) {
  for (const catalog::Command& command : catalog::all()) {
    Plan& plan = plans[command];
    if (command.routing.route == catalog::Route::Split) plan.handler = split_by_slot;
    if (command.routing.route == catalog::Route::Gather) plan.handler = gather;
    if (command.names_channels()) plan.prepare = use_database_zero;
  }
}

}  // namespace picket::proxy
