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

/// Where nothing is evicted, a tenth of `maxmemory` is kept for the shard's own clients.
Status Arrival::check_room(size_t bytes) const {
  const Settings& settings = engine_.settings();
  const bool is_full = settings.maxmemory_policy == EvictionPolicy::NoEviction
                           ? engine_.host().used_memory() + bytes > settings.maxmemory / 10 * 9
                           : engine_.out_of_memory;
  if (settings.maxmemory == 0 || !is_full) return {};
  return fail("OOM there is no room for {} within maxmemory", topology::describe(attempt_.batch));
}

Status Arrival::take_data(Context& ctx, std::string_view frame) {
  TRY(check_open(ctx));
  Status outcome = check_room(frame.size());
  if (outcome) outcome = importer_.apply(frame);
  outcome ? ctx.reply.ok() : spoil();
  return outcome;
}

Status Arrival::take_end(Context& ctx) {
  TRY(check_open(ctx));
  receiving_.seal(engine_.stream().offset());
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
