#include "node/store/types/cuckoo.hpp"

#include <bit>

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/commands/sketches/common.hpp"
#include "node/engine/registry.hpp"
#include "node/rdb/bytes.hpp"

namespace picket::node {
namespace {

constexpr int64_t kDefaultCuckooCapacity = 1024;
constexpr std::string_view kNoCuckoo = "ERR not found";

Result<int64_t> parse_cuckoo_capacity(std::string_view text) {
  return parse_integer(text, 0, 1 << 30, "Bad capacity");
}

Result<Cuckoo> make_cuckoo(uint64_t capacity, CuckooState shape = {}) {
  if (capacity < 2 * shape.bucket_size) return fail("Capacity must be at least (BucketSize * 2)");
  shape.buckets = std::bit_ceil(capacity / shape.bucket_size);
  if (shape.expansion > 0) shape.expansion = std::bit_ceil(shape.expansion);
  Result<Cuckoo> filter = Cuckoo::create(std::move(shape));
  if (!filter) return fail("ERR could not create filter");
  return filter;
}

Status cf_reserve(Context& ctx, Args args) {
  if (args.size() % 2 == 0) return wrong_arity(ctx);
  const int64_t capacity = TRY(parse_cuckoo_capacity(args[2]));
  CuckooState shape;
  for (Options options{args.subspan(3)}; options.more();) {
    if (options.take("bucketsize", 1)) {
      shape.bucket_size = TRY(parse_integer(options.next(), 1, Cuckoo::kMaxBucketSize,
                                            "BUCKETSIZE: value must be in the range [1, 255]"));
    } else if (options.take("maxiterations", 1)) {
      shape.max_iterations =
          TRY(parse_integer(options.next(), 1, Cuckoo::kMaxIterations,
                            "MAXITERATIONS: value must be in the range [1, 65535]"));
    } else if (options.take("expansion", 1)) {
      shape.expansion = TRY(parse_integer(options.next(), 0, Cuckoo::kMaxExpansion,
                                          "EXPANSION: value must be in the range [0, 32768]"));
    } else {
      return syntax_error();
    }
  }
  if (TRY(ctx.db.find<Cuckoo>(args[1])) != nullptr) return fail("ERR item exists");
  Cuckoo filter = TRY(make_cuckoo(capacity, std::move(shape)));
  return store_sketch(ctx, args[1], std::move(filter));
}

/// Without a capacity, the filter must exist.
Result<Cuckoo*> open_cuckoo(Context& ctx, std::string_view key, std::optional<int64_t> capacity) {
  if (capacity && TRY(ctx.db.find<Cuckoo>(key)) == nullptr) {
    Cuckoo filter = TRY(make_cuckoo(*capacity));
    ctx.db.put(key, std::move(filter));
  }
  return required(ctx.db.edit<Cuckoo>(key), kNoCuckoo);
}

template <bool kOnlyNew>
Status cf_add(Context& ctx, Args args) {
  Cuckoo* filter = TRY(open_cuckoo(ctx, args[1], kDefaultCuckooCapacity));
  const bool wanted = !kOnlyNew || filter->count(args[2]) == 0;
  if (wanted && !filter->add(args[2])) return fail("Filter is full");
  ctx.reply.boolean(wanted);
  return wanted ? ctx.changed("cf.add", args[1]) : Status{};
}

template <bool kOnlyNew>
Status cf_insert(Context& ctx, Args args) {
  int64_t capacity = kDefaultCuckooCapacity;
  bool may_create = true;
  Options options{args.subspan(2)};
  while (options.more() && !options.take("items")) {
    if (options.take("capacity", 1)) {
      capacity = TRY(parse_cuckoo_capacity(options.next()));
    } else if (options.take("nocreate")) {
      may_create = false;
    } else {
      return fail("Unknown argument received");
    }
  }
  if (!options.more()) return wrong_arity(ctx);
  Cuckoo* filter =
      TRY(open_cuckoo(ctx, args[1], may_create ? std::optional{capacity} : std::nullopt));
  bool changed = false;
  ctx.reply.array(options.rest().size());
  for (const std::string_view item : options.rest()) {
    const int outcome = kOnlyNew && filter->count(item) > 0 ? 0 : filter->add(item) ? 1 : -1;
    // Where there are only two outcomes, RESP3 has booleans.
    !kOnlyNew&& ctx.reply.resp3() ? ctx.reply.boolean(outcome == 1) : ctx.reply.integer(outcome);
    changed |= outcome == 1;
  }
  return changed ? ctx.changed("cf.add", args[1]) : Status{};
}

template <bool kMany>
Status cf_exists(Context& ctx, Args args) {
  const Cuckoo* filter = TRY(ctx.db.find<Cuckoo>(args[1]));
  if (kMany) ctx.reply.array(args.size() - 2);
  for (const std::string_view item : args.subspan(2)) {
    ctx.reply.boolean(filter != nullptr && filter->count(item) > 0);
  }
  return {};
}

Status cf_count(Context& ctx, Args args) {
  const Cuckoo* filter = TRY(ctx.db.find<Cuckoo>(args[1]));
  ctx.reply.integer(filter != nullptr ? static_cast<int64_t>(filter->count(args[2])) : 0);
  return {};
}

Status cf_del(Context& ctx, Args args) {
  const bool erased = TRY(required(ctx.db.edit<Cuckoo>(args[1]), "Not found"))->erase(args[2]);
  ctx.reply.boolean(erased);
  return erased ? ctx.changed("cf.del", args[1]) : Status{};
}

Status cf_compact(Context& ctx, Args args) {
  TRY(required(ctx.db.edit<Cuckoo>(args[1]), "Cuckoo filter was not found"))->compact();
  ctx.reply.ok();
  return ctx.changed("cf.compact", args[1]);
}

Status cf_info(Context& ctx, Args args) {
  const Cuckoo* filter = TRY(required(ctx.db.find<Cuckoo>(args[1]), kNoCuckoo));
  const CuckooState& state = filter->state();
  write_facts(ctx.reply, {{"Size", filter->memory_usage()},
                          {"Number of buckets", state.buckets},
                          {"Number of filters", state.layers.size()},
                          {"Number of items inserted", state.items},
                          {"Number of items deleted", state.deletions},
                          {"Bucket size", state.bucket_size},
                          {"Expansion rate", state.expansion},
                          {"Max iterations", state.max_iterations}});
  return {};
}

// A filter in chunks, as Redis has them. The first, with the iterator 1, is this header. Each of
// the others is a run of the layers' bytes, and its iterator is one more than where that ends.

struct [[gnu::packed]] CuckooHeader {
  uint64_t items;
  uint64_t buckets;
  uint64_t deletions;
  uint64_t layers;
  uint16_t bucket_size;
  uint16_t max_iterations;
  uint16_t expansion;
};

Status cf_scandump(Context& ctx, Args args) {
  constexpr size_t kChunkBytes = 512 << 10;
  const int64_t iterator = TRY(parse_integer(args[2], 0, INT64_MAX, "Invalid position"));
  const Cuckoo* filter = TRY(required(ctx.db.find<Cuckoo>(args[1]), kNoCuckoo));
  const CuckooState& state = filter->state();
  ctx.reply.array(2);
  if (iterator == 0) {
    const CuckooHeader header{state.items,
                              state.buckets,
                              state.deletions,
                              state.layers.size(),
                              static_cast<uint16_t>(state.bucket_size),
                              static_cast<uint16_t>(state.max_iterations),
                              static_cast<uint16_t>(state.expansion)};
    ctx.reply.integer(1);
    ctx.reply.bulk({reinterpret_cast<const char*>(&header), sizeof header});
    return {};
  }
  const std::string_view chunk = filter->bytes_from(iterator - 1).substr(0, kChunkBytes);
  ctx.reply.integer(chunk.empty() ? 0 : iterator + std::ssize(chunk));
  chunk.empty() ? ctx.reply.null() : ctx.reply.bulk(chunk);
  return {};
}

Status load_cuckoo_header(Context& ctx, std::string_view key, std::string_view chunk) {
  if (TRY(ctx.db.find<Cuckoo>(key)) != nullptr) return fail("ERR item exists");
  if (chunk.size() != sizeof(CuckooHeader)) return fail("Invalid header");
  const auto header = load_number<CuckooHeader>(chunk.data());
  Result<Cuckoo> filter = Cuckoo::create({header.buckets, header.bucket_size, header.max_iterations,
                                          header.expansion, header.items, header.deletions},
                                         header.layers);
  if (!filter) return fail("Invalid header");
  return store_sketch(ctx, key, filter.take());
}

Status cf_loadchunk(Context& ctx, Args args) {
  const int64_t iterator = TRY(parse_integer(args[2], 1, INT64_MAX, "Invalid position"));
  if (iterator == 1) return load_cuckoo_header(ctx, args[1], args[3]);
  Cuckoo* filter = TRY(required(ctx.db.edit<Cuckoo>(args[1]), kNoCuckoo));
  const int64_t offset = iterator - 1 - std::ssize(args[3]);
  if (offset < 0 || !filter->overwrite(offset, args[3])) return fail("Couldn't load chunk!");
  ctx.reply.ok();
  return ctx.changed("cf.loadchunk", args[1]);
}

}  // namespace

void add_cuckoo_commands(Registry& registry) {
  registry.add({
      {"cf.reserve", cf_reserve},
      {"cf.add", cf_add<false>},
      {"cf.addnx", cf_add<true>},
      {"cf.insert", cf_insert<false>},
      {"cf.insertnx", cf_insert<true>},
      {"cf.exists", cf_exists<false>},
      {"cf.mexists", cf_exists<true>},
      {"cf.count", cf_count},
      {"cf.del", cf_del},
      {"cf.compact", cf_compact},
      {"cf.info", cf_info},
      {"cf.scandump", cf_scandump},
      {"cf.loadchunk", cf_loadchunk},
  });
}

}  // namespace picket::node
