// Idempotent XADD, and the commands that work on what a stream remembers for it.
#include "node/commands/streams/idempotence.hpp"

#include "node/commands/families.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

Status take_producer_limit(Options& options, std::string_view name, uint64_t most,
                           std::string_view unit, std::optional<uint64_t>& limit) {
  if (limit) return fail("ERR {} specified multiple times", name);
  const int64_t value = TRY(parse_integer(options.next()));
  if (value < 1 || static_cast<uint64_t>(value) > most) {
    return fail("ERR {} must be between 1 and {} {}", name, most, unit);
  }
  limit = value;
  return {};
}

Status xcfgset(Context& ctx, Args args) {
  using Limits = Producers::Limits;
  Stream* stream = TRY(ctx.db.edit<Stream>(args[1]));
  if (stream == nullptr) return no_such_key();
  std::optional<uint64_t> seconds;
  std::optional<uint64_t> requests;
  for (Options options{args.subspan(2)}; options.more();) {
    if (options.take("idmp-duration", 1)) {
      TRY(take_producer_limit(options, "IDMP-DURATION", Limits::kMostSeconds, "seconds", seconds));
    } else if (options.take("idmp-maxsize", 1)) {
      TRY(take_producer_limit(options, "IDMP-MAXSIZE", Limits::kMostRequests, "entries", requests));
    } else {
      return syntax_error();
    }
  }
  if (!seconds && !requests) return fail("ERR At least one parameter must be specified");
  TRY(ctx.require_level(topology::FeatureLevel::Redis8));
  const Limits old = stream->producers().limits;
  const Limits wanted{seconds.value_or(old.seconds), requests.value_or(old.requests)};
  ctx.reply.ok();
  if (wanted == old) return {};
  set_producer_limits(ctx, args[1], *stream, wanted);
  return ctx.changed("", args[1]);
}

/// A replay takes the primary's word, since the entry may have been trimmed or the request expired.
Status xidmprecord(Context& ctx, Args args) {
  const auto [key, producer, request] = std::tuple{args[1], args[2], args[3]};
  const StreamId id = TRY(parse_stream_id(args[4]));
  if (producer.empty()) return fail("ERR producer ID must be non-empty");
  if (request.empty()) return fail("ERR idempotent ID must be non-empty");
  Stream* stream = TRY(ctx.db.edit<Stream>(key));
  if (stream == nullptr) return no_such_key();
  Producers& producers = stream->producers();
  ctx.reply.ok();
  if (!ctx.is_replayed()) {
    TRY(ctx.require_level(topology::FeatureLevel::Redis8));
    if (!stream->contains(id)) return fail("ERR No such message in stream");
    const auto known = producers.find(producer, request, producers.horizon(ctx.now()));
    if (known == id) return {};
    if (known) return fail("ERR IID already exists for this producer with a different stream ID");
  }
  forget_expired_requests(ctx, key, *stream);
  producers.record(producer, request, id);
  ctx.replicate_as(args);
  return ctx.changed("", key);
}

}  // namespace

Result<bool> IdempotentRequest::take(Options& options) {
  const bool named = options.take("idmp", 2);
  if (!named && !options.take("idmpauto", 1)) return false;
  if (is_given()) return fail("ERR syntax error, IDMP/IDMPAUTO specified multiple times");
  producer_ = options.next();
  if (producer_.empty()) {
    return fail("ERR syntax error, {} requires a non-empty producer ID",
                named ? "IDMP" : "IDMPAUTO");
  }
  if (!named) return true;
  request_ = options.next();
  if (request_.empty()) return fail("ERR syntax error, IDMP requires a non-empty idempotent ID");
  return true;
}

bool IdempotentRequest::answer_repeat(Context& ctx, std::string_view key, Stream& stream,
                                      Args fields) {
  if (request_.empty()) request_ = Producers::name_for_content(fields);
  Producers& producers = stream.producers();
  const auto id = producers.find(producer_, request_, producers.horizon(ctx.now()));
  if (!id) return false;
  ctx.reply.bulk(id->text());
  ++producers.repeats;
  ctx.replicate_as({"PICKET", "PIECE", key, "PRODUCERS", NumberText{producers.limits.seconds},
                    NumberText{producers.limits.requests}, NumberText{producers.added},
                    NumberText{producers.repeats}});
  ctx.changed_quietly();
  return true;
}

void IdempotentRequest::record(Context& ctx, std::string_view key, Stream& stream,
                               StreamId id) const {
  stream.producers().record(producer_, request_, id);
  ctx.replicate_as({"XIDMPRECORD", key, producer_, request_, id.text()});
}

std::optional<Producers::Limits> limits_for_new_stream(Context& ctx, std::string_view key) {
  const Producers::Limits limits{ctx.settings.stream_idmp_duration,
                                 ctx.settings.stream_idmp_maxsize};
  if (limits == Producers::Limits{} || ctx.is_replayed() ||
      !ctx.has_level(topology::FeatureLevel::Redis8) || ctx.db.peek(key) != nullptr) {
    return std::nullopt;
  }
  return limits;
}

void set_producer_limits(Context& ctx, std::string_view key, Stream& stream,
                         Producers::Limits limits) {
  stream.producers().forget_all();
  stream.producers().limits = limits;
  ctx.replicate_as({"XCFGSET", key, "IDMP-DURATION", NumberText{limits.seconds}, "IDMP-MAXSIZE",
                    NumberText{limits.requests}});
}

void forget_expired_requests(Context& ctx, std::string_view key, Stream& stream) {
  constexpr size_t kProducersAtOnce = 8;
  Producers& producers = stream.producers();
  if (producers.size() == 0 || ctx.is_replayed() ||
      !ctx.has_level(topology::FeatureLevel::Redis8)) {
    return;
  }
  const Producers::ByAge& oldest = producers.by_oldest();
  StreamId bound = producers.horizon(ctx.now());
  if (oldest.begin()->first >= bound) return;
  if (oldest.size() > kProducersAtOnce) {
    const StreamId last = std::next(oldest.begin(), kProducersAtOnce - 1)->first;
    bound = std::min(bound, last.next().value_or(last));
  }
  producers.forget_before(bound);
  ctx.replicate_as({"PICKET", "PIECE", key, "FORGET", bound.text()});
}

void add_stream_producer_commands(Registry& registry) {
  registry.add({{"xcfgset", xcfgset}, {"xidmprecord", xidmprecord}});
}

}  // namespace picket::node
