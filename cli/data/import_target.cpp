#include "cli/data/import_target.hpp"

#include <array>
#include <cstdio>

#include "common/base/numbers.hpp"
#include "common/runtime/clock.hpp"
#include "node/persist/dump.hpp"
#include "node/server/posix_disk.hpp"
#include "node/storage/snapshot_loader.hpp"

namespace picket::cli {

Status connect_as(node::BlockingClient& client, const Address& address, const Login& login) {
  const auto attempt = [&]() -> Status {
    TRY(client.connect(address));
    if (!login.password.empty()) {
      TRY(login.user.empty() ? client.call({"AUTH", login.password})
                             : client.call({"AUTH", login.user, login.password}));
    }
    TRY(client.call({"PING"}));
    return {};
  };
  const Status connected = attempt();
  if (!connected) return fail("cannot use {}: {}", address.text(), connected.message());
  return {};
}

Status ImportTarget::open(const Address& address, const ImportOptions& options) {
  TRY(connect_as(client_, address, options.target_login));
  for (int db = kDatabaseCount - 1; db >= 0 && !options.merge; --db) {
    if (const auto selected = client_.call({"SELECT", NumberText{db}}); !selected) {
      return fail("{} is neither a proxy nor a standalone node: {}", options.target,
                  selected.message());
    }
    if (TRY(client_.call({"DBSIZE"})).integer > 0) {
      return fail(
          "database {} of {} has keys; empty it, or pass --merge to overwrite those of the same "
          "name",
          db, options.target);
    }
  }
  return {};
}

Status ImportTarget::send(int db, Args words, OnReply on_reply) {
  constexpr size_t kMostCommands = 1000;
  constexpr size_t kMostBytes = 4 << 20;
  if (std::exchange(db_, db) != db) {
    const NumberText number{db};
    TRY(require(db, std::array<std::string_view, 2>{"SELECT", number}, "SELECT"));
  }
  client_.requests().bulks(words);
  unanswered_.push_back(std::move(on_reply));
  const bool full =
      unanswered_.size() >= kMostCommands || client_.requests().buffer().size() >= kMostBytes;
  return full ? settle() : Status{};
}

Status ImportTarget::require(int db, Args words, std::string what) {
  return send(db, words, [what = std::move(what)](std::string_view error) -> Status {
    if (error.empty()) return {};
    return fail("the target refused {}: {}", what, error);
  });
}

Status ImportTarget::restore(int db, std::string_view key, UnixMillis deadline,
                             std::string_view payload) {
  const NumberText ttl{deadline == node::kNever ? 0 : std::max<UnixMillis>(deadline, 1)};
  const std::array<std::string_view, 6> words{"RESTORE", key, ttl, payload, "REPLACE", "ABSTTL"};
  return require(db, words,
                 fmt::format("the key {} of database {}", quote(key.substr(0, 200)), db));
}

Status ImportTarget::copy(int db, const node::Entry& entry) {
  if (entry.deadline() < runtime::unix_millis()) return {};
  ++keys_copied_;
  return restore(db, entry.key(), entry.deadline(), node::dump_value(entry, /*compress=*/false));
}

Status ImportTarget::load_library(std::string_view source) {
  const std::array<std::string_view, 4> words{"FUNCTION", "LOAD", "REPLACE", source};
  return require(db_, words, "a function library");
}

Status ImportTarget::settle() {
  for (; !unanswered_.empty(); unanswered_.pop_front()) {
    const Result<resp::Value> reply = client_.read();
    if (!reply) return fail("lost the target: {}", reply.message());
    TRY(unanswered_.front()(reply->type == resp::Value::Type::Error ? reply->text : ""));
  }
  return {};
}

bool ProgressLine::due() {
  const Instant now = runtime::now();
  if (now < next_) return false;
  next_ = now + 1s;
  return true;
}

void ProgressLine::print(std::string_view text) {
  fmt::print("{}\n", text);
  std::fflush(stdout);
}

Result<int> copy_snapshot(const std::string& path, ImportTarget& target,
                          FunctionRef<Status(int db, const node::Entry&)> after_key) {
  runtime::EventLoop loop;
  io::Disk& disk = node::posix_disk();
  const uint64_t size = TRY(TRY(disk.open(path))->size());
  // A first pass, so that damage or an unsupported type shows before anything is written.
  const auto look = [&](int db, node::EntryPtr entry, uint64_t) { return after_key(db, *entry); };
  const uint64_t keys = TRY(node::read_snapshot(loop, disk, path, {}, look)).keys;

  ProgressLine progress;
  const auto copy = [&](int db, node::EntryPtr entry, uint64_t read_bytes) -> Status {
    TRY(target.copy(db, *entry));
    if (progress.due()) {
      ProgressLine::print(fmt::format("copying: {}%, {} of {} keys", 100 * read_bytes / size,
                                      target.keys_copied(), keys));
    }
    return after_key(db, *entry);
  };
  const node::SnapshotHeader header = TRY(node::read_snapshot(loop, disk, path, {}, copy)).header;
  for (const std::string& source : header.libraries) TRY(target.load_library(source));
  TRY(target.settle());
  return header.stream_db;
}

}  // namespace picket::cli
