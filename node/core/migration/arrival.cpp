#include "node/core/migration/arrival.hpp"

namespace picket::node {
namespace {

Status end_unanswered(resp::Writer& /*reply*/) { return no_such_import(); }

}  // namespace

Error no_such_import() { return fail("TRYAGAIN this node is not importing that batch"); }

Arrival::~Arrival() {
  if (end_wait_) engine_.blocking().resume(*end_wait_, end_unanswered);
}

Status Arrival::check_open(const Context& ctx) const {
  if (ctx.session.id != source_ || spoiled_ || is_sealed()) return no_such_import();
  return {};
}

/// A move evicts nothing. Where nothing else does, a tenth of `maxmemory` is kept for the shard's
/// own clients.
Status Arrival::check_room(size_t bytes) const {
  const Settings& settings = engine_.settings();
  const bool evicts = settings.maxmemory_policy != EvictionPolicy::NoEviction;
  const size_t limit = evicts ? settings.maxmemory : settings.maxmemory / 10 * 9;
  const size_t used = engine_.host().used_memory();
  const size_t room = limit - std::min(used, limit);
  if (settings.maxmemory == 0 || bytes <= room) return {};
  return fail(
      "OOM there is no room for {} within maxmemory: the move needs about {} bytes more, and the "
      "target has room for {} (maxmemory {}, used {})",
      topology::describe(attempt_.batch), bytes, room, settings.maxmemory, used);
}

Status Arrival::take_forecast(Context& ctx, size_t bytes) {
  TRY(check_open(ctx));
  Status outcome = check_room(bytes);
  outcome ? ctx.reply.ok() : spoil();
  return outcome;
}

Status Arrival::take_data(Context& ctx, std::string_view frame) {
  TRY(check_open(ctx));
  Status outcome = check_room(frame.size());
  if (outcome) outcome = importer_.apply(frame);
  outcome ? ctx.reply.ok() : spoil();
  return outcome;
}

Status Arrival::take_end(Context& ctx, std::optional<uint64_t> source_time) {
  TRY(check_open(ctx));
  EffectStream& stream = engine_.stream();
  // The mark of this unit carries the source's clock to whoever succeeds this node.
  if (source_time) {
    stream.observe(*source_time);
    stream.append({"PICKET", "MOVED"});
  }
  receiving_.seal(stream.offset() + (source_time ? 1 : 0));
  end_wait_ = engine_.blocking().suspend(ctx, 0ms, end_unanswered);
  return {};
}

void Arrival::step(const repl::Gate& replicated) {
  if (!end_wait_ || !receiving_.is_ready(replicated)) return;
  engine_.blocking().resume(*std::exchange(end_wait_, std::nullopt), [](resp::Writer& reply) {
    reply.ok();
    return Status{};
  });
}

}  // namespace picket::node
