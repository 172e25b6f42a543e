#include "node/core/replication/replication_commands.hpp"

#include <algorithm>

#include "common/base/log.hpp"
#include "node/commands/arguments.hpp"
#include "node/persist/snapshot_header.hpp"

namespace picket::node {

namespace {

constexpr size_t kMaxDownloads = 16;

Status answer_ok(resp::Writer& reply) {
  reply.ok();
  return {};
}

Status replconf(Context& ctx, Args args) {
  using enum Session::SyncContent;
  if (args.size() % 2 == 0) return syntax_error();
  for (size_t i = 1; i < args.size(); i += 2) {
    if (!iequals(args[i], "rdb-filter-only")) continue;
    const std::string_view filter = args[i + 1];
    if (!filter.empty() && !iequals(filter, "functions")) {
      return fail("ERR Unsupported rdb-filter-only option: {}", filter);
    }
    ctx.session.sync_content = filter.empty() ? Nothing : Functions;
  }
  return answer_ok(ctx.reply);
}

/// SYNC's reply, for a file without keys.
void write_keyless_snapshot(Context& ctx, std::vector<std::string> libraries) {
  Buffer file;
  rdb::Output out{file, ctx.settings.rdbcompression};
  SnapshotHeader{.libraries = std::move(libraries)}.write(out, rdb::kSharedVersion, ctx.now());
  out.tag(rdb::Tag::End);
  out.fixed(rdb::checksum(0, file.view()));
  ctx.reply.raw(fmt::format("${}\r\n", file.size()));
  ctx.reply.raw(file.view());
}

}  // namespace

Status check_own_connection(const Context& ctx) {
  if (ctx.may_block() && !ctx.session.tap) return {};
  return fail("ERR this command needs a connection of its own");
}

/// Sends one snapshot as a bulk string, and closes the connection.
class ReplicationCommands::Download final : private io::Socket::Handler {
 public:
  Download(ReplicationCommands& owner, io::Socket socket)
      : owner_(owner), socket_(std::move(socket)) {
    socket_.start(*this);
    socket_.resume_reading();
    request_ = owner.persistence_.request_snapshot(
        [this](Result<SnapshotFile> made) { on_made(std::move(made)); });
  }
  ~Download() {
    if (request_) owner_.persistence_.cancel_snapshot(*request_);
  }

  /// Sends the next part. Returns false when it is over.
  bool advance() {
    if (over_ || request_ || socket_.backlog() > 0) return !over_;
    if (sent_ == snapshot_.size) return false;
    const Result<std::string> part = snapshot_.file->read_at(sent_, repl::kMaxChunk);
    if (!part || part->empty()) return false;
    sent_ += part->size();
    socket_.output().append(*part);
    socket_.flush();
    request_turn();
    return true;
  }

 private:
  void on_made(Result<SnapshotFile> made) {
    request_.reset();
    resp::Writer out{socket_.output()};
    if (made) snapshot_ = *made;
    made ? out.raw(fmt::format("${}\r\n", made->size)) : out.error("ERR " + made.message());
    socket_.flush();
    request_turn();
  }
  void on_input() override { socket_.consume(socket_.input().size()); }
  void on_drained() override { request_turn(); }
  void on_closed(std::string_view) override {
    over_ = true;
    request_turn();
  }
  void request_turn() { owner_.engine_.host().request_turn(); }

  ReplicationCommands& owner_;
  io::Socket socket_;
  std::optional<Persistence::RequestId> request_;
  SnapshotFile snapshot_;
  uint64_t sent_ = 0;
  bool over_ = false;
};

ReplicationCommands::ReplicationCommands(Engine& engine, Persistence& persistence,
                                         Replication& replication)
    : engine_(engine), persistence_(persistence), replication_(replication) {
  Registry& registry = engine.registry();
  registry.add("replconf", replconf);
  registry.add("replicaof", *this, &ReplicationCommands::replicaof);
  registry.add("slaveof", *this, &ReplicationCommands::replicaof);
  registry.add("picket|follow", *this, &ReplicationCommands::follow);
  registry.add("sync", *this, &ReplicationCommands::sync);
  registry.add("wait", *this, &ReplicationCommands::wait);
  registry.add("waitaof", *this, &ReplicationCommands::waitaof);
  add_replication_reports(engine, replication);
  add_verify_command(engine, replication);
}

ReplicationCommands::~ReplicationCommands() = default;

void ReplicationCommands::end_turn() {
  if (engine_.busy()) return;
  for (const WaitId id : std::exchange(role_changes_, {})) engine_.blocking().resume(id, answer_ok);
  std::erase_if(downloads_, [](Download& download) { return !download.advance(); });
  std::erase_if(waits_, [this](const auto& wait) {
    const auto& [id, goal] = wait;
    if (engine_.waiters().find(id) == nullptr) return true;
    if (!engine_.is_replica())
      return reached(goal) && engine_.blocking().resume(id, progress_of(goal));
    return engine_.blocking().resume(id, [](resp::Writer&) -> Status {
      return fail("UNBLOCKED this node is no longer the primary");
    });
  });
}

Status ReplicationCommands::replicaof(Context& ctx, Args args) {
  if (replication_.core().local().in_cluster()) {
    return fail("ERR REPLICAOF not allowed in cluster mode.");
  }
  Address primary;
  if (!iequals(args[1], "no") || !iequals(args[2], "one")) {
    const int64_t port = TRY(parse_integer(args[2], 0, UINT16_MAX, "ERR Invalid master port"));
    if (args[1].empty() || args[1].size() > 255 || args[1].find(' ') != std::string_view::npos ||
        printable(args[1]) != args[1]) {
      return fail("ERR Invalid master host");
    }
    primary = {std::string{args[1]}, static_cast<uint16_t>(port)};
    if (primary == ctx.settings.replicaof) {
      ctx.reply.simple("OK Already connected to specified master");
      return {};
    }
    // It may know this address from a replica that was here before.
    if (has_left_redis_ && ctx.session.identity.name.starts_with("sentinel-")) {
      log::warning("refusing to let a Redis Sentinel undo the cut-over; run SENTINEL RESET there");
      return fail("ERR this node has taken over from its primary");
    }
  }
  has_left_redis_ = primary.host.empty() && (has_left_redis_ || replication_.redis_follower());
  replication_.follow(primary);
  if (!ctx.may_block()) return answer_ok(ctx.reply);
  role_changes_.push_back(engine_.blocking().suspend(ctx, 0ms, answer_ok));
  return {};
}

Status ReplicationCommands::follow(Context& ctx, Args args) {
  TRY(check_own_connection(ctx));
  if (to_unsigned(args[2]) != repl::kWireVersion) {
    return fail("ERR this node speaks version {} of the replication protocol", repl::kWireVersion);
  }
  ctx.session.transport->give_away(
      [this](io::Socket socket) { replication_.adopt(std::move(socket)); });
  return answer_ok(ctx.reply);
}

Status ReplicationCommands::sync(Context& ctx, Args) {
  TRY(check_own_connection(ctx));
  using enum Session::SyncContent;
  if (const auto content = ctx.session.sync_content; content != Everything) {
    write_keyless_snapshot(
        ctx, content == Functions ? persistence_.library_sources() : std::vector<std::string>{});
    ctx.session.transport->close(true);
    return {};
  }
  if (downloads_.size() >= kMaxDownloads) return fail("ERR too many snapshots are being sent");
  ctx.session.transport->give_away(
      [this](io::Socket socket) { downloads_.emplace_back(*this, std::move(socket)); });
  return {};
}

Status ReplicationCommands::wait(Context& ctx, Args args) {
  if (engine_.is_replica()) {
    return fail(
        "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if "
        "a replica is configured to be writable (which is not the default) writes to replicas are "
        "just local and are not propagated.");
  }
  const Goal goal{ctx.session.write_offset, TRY(parse_integer(args[1]))};
  return await(ctx, goal, TRY(parse_timeout(ctx, args[2], TimeUnit::Milliseconds)));
}

Status ReplicationCommands::waitaof(Context& ctx, Args args) {
  const bool local = TRY(parse_integer(args[1], 0, 1)) == 1;
  const Goal goal{ctx.session.write_offset, TRY(parse_count(args[2])), true, local};
  const Millis timeout = TRY(parse_timeout(ctx, args[3], TimeUnit::Milliseconds));
  if (engine_.is_replica()) {
    return fail(
        "ERR WAITAOF cannot be used with replica instances. Please also note that writes to "
        "replicas are just local and are not propagated.");
  }
  if (local && !ctx.settings.appendonly) {
    return fail("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");
  }
  if (local) persistence_.request_sync();
  return await(ctx, goal, timeout);
}

Status ReplicationCommands::await(Context& ctx, const Goal& goal, Millis timeout) {
  if (reached(goal) || !ctx.may_block()) return progress_of(goal)(ctx.reply);
  waits_.emplace_back(engine_.blocking().suspend(ctx, timeout, progress_of(goal)), goal);
  return {};
}

int64_t ReplicationCommands::replicas_at(const Goal& goal) const {
  return std::ranges::count_if(replication_.core().feeds().all(), [&](const auto& entry) {
    const repl::Ack& ack = entry.second.ack;
    return (goal.fsynced ? ack.synced : ack.logged) >= std::max<repl::Offset>(goal.offset, 1);
  });
}

bool ReplicationCommands::fsynced_here(const Goal& goal) const {
  return persistence_.logging() && persistence_.synced() >= goal.offset;
}

bool ReplicationCommands::reached(const Goal& goal) const {
  return replicas_at(goal) >= goal.replicas && (!goal.local || fsynced_here(goal));
}

LateReply ReplicationCommands::progress_of(const Goal& goal) const {
  return [this, goal](resp::Writer& reply) {
    if (goal.fsynced) {
      reply.array(2);
      reply.integer(fsynced_here(goal) ? 1 : 0);
    }
    reply.integer(replicas_at(goal));
    return Status{};
  };
}

}  // namespace picket::node
