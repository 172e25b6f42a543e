#include "cli/data/live/forwarder.hpp"

#include <algorithm>
#include <array>

#include "common/base/numbers.hpp"
#include "common/catalog/command.hpp"
#include "common/resp/error_code.hpp"
#include "common/resp/request_parser.hpp"
#include "common/runtime/clock.hpp"

namespace picket::cli {
namespace {

/// The longest that an import is expected to lag.
constexpr UnixMillis kNearMillis = to_millis(6h);
/// The most by which the target's clock is expected to be ahead.
constexpr UnixMillis kSkewMillis = 1000;

Result<uint64_t> offset_in(const InfoFields& info) {
  if (const auto offset = to_unsigned(info["master_repl_offset"])) return *offset;
  return fail("the source's INFO has no master_repl_offset");
}

/// Redis replicates MSETEX with its options in the client's order, and EXAT as it stands.
UnixMillis deadline_of_msetex(Args words) {
  const size_t pairs = std::min<uint64_t>(to_unsigned(words[1]).value_or(0), words.size());
  for (size_t i = 2 + 2 * pairs; i + 1 < words.size(); ++i) {
    const int64_t time = to_integer(words[i + 1]).value_or(0);
    if (iequals(words[i], "pxat")) return time;
    if (iequals(words[i], "exat")) return std::min(time, node::kNever / 1000) * 1000;
  }
  return node::kNever;
}

/// The deadline that a command gives its key, in the forms that Redis replicates.
UnixMillis deadline_in(Args words) {
  if (words.size() >= 4 && iequals(words[0], "msetex")) return deadline_of_msetex(words);
  std::string_view text;
  if (words.size() >= 3 && (iequals(words[0], "pexpireat") || iequals(words[0], "restore"))) {
    text = words[2];
  } else if (words.size() >= 5 && iequals(words[0], "set") && iequals(words.end()[-2], "pxat")) {
    text = words.back();
  }
  const UnixMillis deadline = to_integer(text).value_or(0);
  return deadline > 0 ? deadline : node::kNever;
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view other) { return iequals(name, other); });
}

/// The same for the fields of a hash.
UnixMillis field_deadline_in(Args words) {
  size_t at = iequals(words[0], "hpexpireat") ? 2 : words.size();
  for (size_t i = 2; iequals(words[0], "hsetex") && i < at; ++i) {
    if (iequals(words[i], "pxat")) at = i + 1;
  }
  return at < words.size() ? to_integer(words[at]).value_or(node::kNever) : node::kNever;
}

/// Which word of MOVE or COPY names the database that its key goes to.
std::optional<size_t> destination_word(Args words) {
  if (iequals(words[0], "move") && words.size() == 3) return 2;
  std::optional<size_t> found;
  for (size_t i = 3; iequals(words[0], "copy") && i + 1 < words.size(); ++i) {
    if (iequals(words[i], "db")) found = i + 1;
  }
  return found;
}

int database_in(std::string_view word) { return static_cast<int>(to_integer(word).value_or(-1)); }

bool is_redirection(const resp::Value& reply) {
  return is_error(reply) && resp::ErrorCode::of(reply.text).redirects;
}

}  // namespace

Error Forwarder::resharded_under_merge() {
  return fail(
      "slots are moving in the source's cluster, which an import of one node cannot follow. Import "
      "again when that has ended, or the whole cluster without --merge");
}

bool Forwarder::note_copied(int db, const node::Entry& entry) {
  if (!target_.selection().takes(entry.key())) return false;
  seen_.set(slot_of(entry.key()));
  note_deadline(db, entry.key(), entry.deadline());
  if (const node::Object* object = entry.object()) {
    note_field_deadline(entry.key(), object->next_field_deadline());
  }
  return true;
}

Status Forwarder::start_from(const node::SnapshotHeader& header) {
  db_ = header.stream_db;
  library_news_ = true;
  return libraries_.load(header.libraries);
}

/// The target may expire the field while the command that extends it is on its way.
void Forwarder::note_field_deadline(std::string_view key, UnixMillis deadline) {
  if (deadline < runtime::unix_millis() + kNearMillis) unsure_.set(slot_of(key));
}

void Forwarder::note_deadline(int db, std::string_view key, UnixMillis deadline) {
  if (deadline < runtime::unix_millis() + kNearMillis) near_deadlines_[Name{db, key}] = deadline;
}

Status Forwarder::forward(std::string_view unit, uint64_t offset) {
  TRY(put_fetched(offset));
  resp::RequestParser parser;
  for (std::vector<std::string_view> words; !unit.empty(); words.clear()) {
    unit.remove_prefix(TRY(parser.parse(unit, words, {.max_bulk = INT64_MAX / 2})));
    TRY(forward_command(words));
  }
  return {};
}

Status Forwarder::forward_command(Args words) {
  const std::string_view name = words[0];
  // A transaction may span shards, and nobody reads the target before the cut-over.
  if (is_one_of(name, {"multi", "exec", "publish", "spublish", "ping", "replconf"})) return {};
  if (iequals(name, "select") && words.size() == 2) {
    db_ = database_in(words[1]);
    return {};
  }
  const bool moves_slots = is_one_of(name, {"restore-asking", "cluster", "trimslots"});
  if (share_ == Share::Slots && moves_slots) {
    if (target_.is_merging()) return resharded_under_merge();
    // The final check mends the slots that have moved.
    if (!iequals(name, "restore-asking")) return {};
  }
  std::vector<Name> keys = TRY(keys_of(words));
  const bool keyless = keys.empty();
  const size_t not_taken =
      std::erase_if(keys, [&](const Name& key) { return !target_.selection().takes(key.second); });
  if (!keyless && keys.empty()) return {};
  ++commands_;
  if (!is_one_of(name, {"del", "unlink", "hdel"})) ++writes_;
  if (keyless) return forward_keyless(words);

  for (const auto& [db, key] : keys) {
    TRY(target_.claim(db));
    seen_.set(slot_of(key));
    note_field_deadline(key, field_deadline_in(words));
  }
  if (not_taken == 0) return forward_keyed(words, std::move(keys));
  doubtful_.insert(keys.begin(), keys.end());
  return {};
}

Status Forwarder::forward_keyed(Args words, std::vector<Name> keys) {
  const std::string_view name = words[0];
  std::vector<std::string_view> sent{words.begin(), words.end()};
  if (iequals(name, "restore-asking")) sent[0] = "RESTORE";
  std::string destination;
  if (const std::optional<size_t> at = destination_word(words)) {
    destination = std::to_string(TRY(target_.claim(database_in(words[*at]))));
    sent[*at] = destination;
  }
  // SORT also reads keys that it does not name.
  const bool unsafe = iequals(name, "sort");
  return target_.send(
      db_, sent,
      [this, keys = std::move(keys), unsafe, deletes = is_one_of(name, {"del", "unlink"}),
       deadline = deadline_in(sent)](std::string_view error) mutable {
        on_answered(keys, unsafe || !error.empty(), deletes, deadline);
        return Status{};
      });
}

Status Forwarder::forward_keyless(Args words) {
  const std::string_view name = words[0];
  if (iequals(name, "function")) {
    library_news_ = true;
    return libraries_.apply(words);
  }
  if (!is_one_of(name, {"flushall", "flushdb", "swapdb"})) {
    return target_.require(db_, words, printable(name));
  }
  if (target_.is_merging()) {
    return fail("the source ran {}, which would also hit the target's other keys", to_upper(name));
  }
  if (iequals(name, "swapdb")) return swap_databases(words);
  for (int db = 0; db < kDatabaseCount; ++db) {
    if (target_.has_claimed(db) && (db == db_ || iequals(name, "flushall"))) TRY(flush(db));
  }
  return target_.settle();
}

Status Forwarder::flush(int db) {
  if (share_ == Share::Slots) {
    return target_.erase_if(db, [this](std::string_view key) { return seen_.test(slot_of(key)); });
  }
  return target_.require(db, std::array<std::string_view, 1>{"FLUSHDB"}, "FLUSHDB");
}

Status Forwarder::swap_databases(Args words) {
  if (words.size() != 3 || share_ == Share::Slots) {
    return fail("the source ran a SWAPDB that cannot be repeated");
  }
  const int one = database_in(words[1]);
  const int other = database_in(words[2]);
  TRY(target_.settle());
  if (!doubtful_.empty()) return fail("the source ran SWAPDB while keys were being recopied");
  std::map<Name, UnixMillis> swapped;
  for (const auto& [name, deadline] : near_deadlines_) {
    const auto& [db, key] = name;
    swapped[{db == one || db == other ? one + other - db : db, key}] = deadline;
  }
  near_deadlines_ = std::move(swapped);
  const NumberText first{TRY(target_.claim(one))};
  const NumberText second{TRY(target_.claim(other))};
  return target_.require(std::array<std::string_view, 3>{"SWAPDB", first, second}, "SWAPDB");
}

Result<std::vector<Forwarder::Name>> Forwarder::keys_of(Args words) {
  std::vector<Name> keys;
  const catalog::Command* command = catalog::identify(words);
  const auto add = [&](size_t index, catalog::KeyAccess) { keys.emplace_back(db_, words[index]); };
  if (command == nullptr || !catalog::for_each_key(*command, words, add)) {
    std::vector<std::string_view> request{"COMMAND", "GETKEYS"};
    request.insert(request.end(), words.begin(), words.end());
    source_.requests().bulks(request);
    const resp::Value reply = TRY(source_.read());
    for (const resp::Value& key : reply.elements) keys.emplace_back(db_, key.text);
    return keys;
  }

  if (const std::optional<size_t> at = destination_word(words)) {
    if (command->name == "move") keys.emplace_back(db_, words[1]);
    keys.back().first = database_in(words[*at]);
  }
  return keys;
}

void Forwarder::on_answered(std::vector<Name>& keys, bool failed, bool deletes,
                            UnixMillis deadline) {
  const UnixMillis horizon = runtime::unix_millis() + kSkewMillis;
  UnixMillis earliest = node::kNever;
  bool doubtful = failed;
  for (const Name& name : keys) {
    doubtful = doubtful || (!deletes && doubtful_.contains(name));
    if (const auto known = near_deadlines_.extract(name))
      earliest = std::min(earliest, known.mapped());
  }
  if (deletes && !failed) return;
  for (Name& name : keys) {
    // A deadline may travel from one of the keys to another, as in RENAME.
    note_deadline(name.first, name.second, deadline != node::kNever ? deadline : earliest);
    if (doubtful || earliest < horizon) doubtful_.insert(std::move(name));
  }
}

Status Forwarder::settle(uint64_t offset) {
  TRY(target_.settle());
  if (fetched_.empty() && runtime::now() >= next_fetch_) TRY(fetch_doubtful());
  TRY(put_fetched(offset));
  return target_.settle();
}

Status Forwarder::fetch_doubtful() {
  constexpr size_t kMostKeys = 1000;
  constexpr size_t kMostBytes = 64 << 20;
  const Instant started = runtime::now();
  size_t bytes = 0;
  for (const Name& name : doubtful_) {
    if (fetched_.size() >= kMostKeys || bytes >= kMostBytes) break;
    const Fetched& fetched = fetched_.emplace_back(TRY(fetch(name)));
    bytes += fetched.payload ? fetched.payload->size() : 0;
  }
  // The source is still serving its clients, so it gets three times as long to rest.
  next_fetch_ = started + 4 * (runtime::now() - started);
  return {};
}

Result<Forwarder::Fetched> Forwarder::fetch(const Name& name) {
  const auto& [db, key] = name;
  TRY(source_.call({"SELECT", NumberText{db}}));
  // PEXPIRETIME is exact, but came with Redis 7.
  const bool exact = source_.call({"PEXPIRETIME", key}).ok();
  resp::Writer out = source_.requests();
  out.bulks({"MULTI"});
  out.bulks({"DUMP", key});
  out.bulks({exact ? "PEXPIRETIME" : "PTTL", key});
  out.bulks({"INFO", "replication"});
  out.bulks({"EXEC"});
  bool moved = false;
  for (int queued = 0; queued < 4; ++queued) moved |= is_redirection(TRY(source_.read()));
  const resp::Value reply = TRY(source_.read());
  if (moved || is_redirection(reply)) {
    if (target_.is_merging()) return resharded_under_merge();
    return Fetched{.name = name, .moved = true};
  }
  if (reply.elements.size() != 3 || reply.elements[0].type == resp::Value::Type::Error) {
    return fail("the source would not DUMP {}: {}", quote(key), quote(reply.bytes.substr(0, 200)));
  }

  const uint64_t offset = TRY(offset_in(InfoFields::parse(reply.elements[2].text)));
  Fetched fetched{.name = name, .offset = offset};
  if (reply.elements[0].type == resp::Value::Type::Bulk) fetched.payload = reply.elements[0].text;
  if (const int64_t time = reply.elements[1].integer; time >= 0) {
    fetched.deadline = exact ? time : runtime::unix_millis() + time;
  }
  return fetched;
}

Status Forwarder::put_fetched(uint64_t offset) {
  if (fetched_.empty() || fetched_.front().offset > offset) return {};
  // Earlier commands must spread their doubt before any is lifted.
  TRY(target_.settle());
  for (; !fetched_.empty() && fetched_.front().offset <= offset; fetched_.pop_front()) {
    const Fetched& fetched = fetched_.front();
    const auto& [db, key] = fetched.name;
    doubtful_.erase(fetched.name);
    near_deadlines_.erase(fetched.name);
    if (fetched.moved) {
      unsure_.set(slot_of(key));
      continue;
    }
    note_deadline(db, key, fetched.deadline);
    TRY(fetched.payload ? target_.restore(db, key, fetched.deadline, *fetched.payload)
                        : target_.erase(db, key));
  }
  return {};
}

Result<uint64_t> Forwarder::source_offset() { return offset_in(TRY(source_.info("replication"))); }

}  // namespace picket::cli
