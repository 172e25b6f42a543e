#include "cli/data/forwarder.hpp"

#include <algorithm>
#include <array>

#include "common/base/numbers.hpp"
#include "common/catalog/command.hpp"
#include "common/resp/request_parser.hpp"
#include "common/runtime/clock.hpp"

namespace picket::cli {
namespace {

/// The longest that an import is expected to lag.
constexpr UnixMillis kNearMillis = to_millis(6h);
/// The most by which the target's clock is expected to be ahead.
constexpr UnixMillis kSkewMillis = 1000;

Result<uint64_t> offset_in_info(std::string_view info) {
  constexpr std::string_view kField = "master_repl_offset:";
  if (const size_t at = info.find(kField); at != std::string_view::npos) {
    info.remove_prefix(at + kField.size());
    if (const auto offset = to_unsigned(info.substr(0, info.find('\r')))) return *offset;
  }
  return fail("the source's INFO has no master_repl_offset");
}

/// The deadline that a command gives its key, in the forms that Redis replicates.
UnixMillis deadline_in(Args words) {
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

}  // namespace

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
    db_ = static_cast<int>(to_integer(words[1]).value_or(-1));
    return {};
  }
  ++commands_;
  std::vector<Name> keys = TRY(keys_of(words));
  if (keys.empty()) {
    if (merging_ && is_one_of(name, {"flushall", "flushdb", "swapdb"})) {
      return fail("the source ran {}, which would also hit the target's other keys",
                  to_upper(name));
    }
    if (iequals(name, "swapdb")) {
      TRY(target_.settle());
      if (!doubtful_.empty()) return fail("the source ran SWAPDB while keys were being recopied");
    }
    return target_.require(db_, words, printable(name));
  }
  // SORT also reads keys that it does not name.
  const bool unsafe = iequals(name, "sort");
  return target_.send(
      db_, words,
      [this, keys = std::move(keys), unsafe, deletes = is_one_of(name, {"del", "unlink"}),
       deadline = deadline_in(words)](std::string_view error) mutable {
        on_answered(keys, unsafe || !error.empty(), deletes, deadline);
        return Status{};
      });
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

  const auto db_at = [&](size_t i) { return static_cast<int>(to_integer(words[i]).value_or(db_)); };
  if (command->name == "move" && words.size() == 3) keys.emplace_back(db_at(2), words[1]);
  for (size_t i = 3; command->name == "copy" && i + 1 < words.size(); ++i) {
    if (iequals(words[i], "db")) keys.back().first = db_at(i + 1);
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
  for (int queued = 0; queued < 4; ++queued) TRY(source_.read());
  const resp::Value reply = TRY(source_.read());
  if (reply.elements.size() != 3 || reply.elements[0].type == resp::Value::Type::Error) {
    return fail("the source would not DUMP {}: {}", quote(key), quote(reply.bytes.substr(0, 200)));
  }

  Fetched fetched{.name = name, .offset = TRY(offset_in_info(reply.elements[2].text))};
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
    note_deadline(db, key, fetched.deadline);
    TRY(fetched.payload ? target_.restore(db, key, fetched.deadline, *fetched.payload)
                        : target_.require(db, std::array<std::string_view, 2>{"DEL", key}, "DEL"));
  }
  return {};
}

Result<uint64_t> Forwarder::source_offset() {
  return offset_in_info(TRY(source_.call({"INFO", "replication"})).text);
}

}  // namespace picket::cli
