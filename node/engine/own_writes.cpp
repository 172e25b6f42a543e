#include "node/engine/own_writes.hpp"

#include "common/base/numbers.hpp"
#include "common/resp/request_parser.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kOwnWritesVersion = "1";

}  // namespace

OwnWrites::OwnWrites(Engine& engine) : engine_(engine) {
  engine.changes().on_own_write = [this](int db, std::string_view key) {
    if (find_expiring(db, key) != nullptr) expiring_.emplace(db, key);
  };
}

Duration OwnWrites::run_slice() {
  if (expiring_.empty() || engine_.busy() || engine_.holds().any() || !engine_.expires_actively)
    return kPeriod;
  const Instant stop = engine_.host().now() + kSlice;
  const size_t before = expiring_.size();
  size_t seen = 0;
  auto name = expiring_.lower_bound(next_);
  do {
    if (name == expiring_.end()) break;
    name = expire_if_due(*name) ? std::next(name) : expiring_.erase(name);
    ++seen;
  } while (engine_.host().now() < stop);
  next_ = name != expiring_.end() ? *name : Name{};
  return 4 * (before - expiring_.size()) > seen ? kSlice : kPeriod;
}

const Entry* OwnWrites::find_expiring(int db, std::string_view key) {
  const Dataset* data = engine_.keyspace().db(db).dataset();
  if (data == nullptr) return nullptr;
  const Entry* entry = data->expiring().find(key);
  return entry != nullptr ? entry : data->with_expiring_fields().find(key);
}

bool OwnWrites::expire_if_due(const Name& name) {
  constexpr size_t kFieldsAtOnce = 1000;
  Database& db = engine_.keyspace().db(name.first);
  const Entry* entry = find_expiring(name.first, name.second);
  if (entry == nullptr) return false;
  const UnixMillis fields_due = entry->object() ? entry->object()->next_field_deadline() : kNever;
  if (std::min(entry->deadline(), fields_due) >= to_millis(engine_.host().unix_time())) return true;
  bool gone = false;
  engine_.in_unit([&] {
    engine_.keyspace().expiry = Expiry::Remove;
    gone = db.expire(*entry, kFieldsAtOnce);
  });
  return !gone;
}

void OwnWrites::forget() {
  engine_.units().has_own_writes = false;
  expiring_.clear();
}

std::string OwnWrites::save() const {
  if (!engine_.units().has_own_writes) return {};
  Buffer bytes;
  resp::Writer out{bytes};
  out.bulks({kOwnWritesVersion});
  for (const auto& [db, key] : expiring_) out.bulks({NumberText{db}, key});
  return std::string{bytes.view()};
}

Status OwnWrites::load(std::string_view saved) {
  forget();
  const auto unreadable = [] { return fail("the record of its own writes has an unknown format"); };
  for (resp::RequestParser parser; !saved.empty();) {
    std::vector<std::string_view> words;
    const Result<size_t> size = parser.parse(saved, words);
    if (!size || words.empty()) return unreadable();
    saved.remove_prefix(*size);
    if (!std::exchange(engine_.units().has_own_writes, true)) {
      if (words[0] != kOwnWritesVersion) return unreadable();
      continue;
    }
    const auto db = to_unsigned(words[0]);
    if (words.size() != 2 || !db || *db >= kDatabaseCount) return unreadable();
    expiring_.emplace(static_cast<int>(*db), words[1]);
  }
  return {};
}

}  // namespace picket::node
