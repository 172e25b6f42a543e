// The GEO commands, on sorted sets whose scores are geohashes.

#include <algorithm>
#include <cmath>

#include "node/commands/containers/commands.hpp"
#include "node/commands/containers/geohash.hpp"
#include "node/commands/containers/sorted_sets.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

Result<geo::Point> take_point(Options& words) {
  const double longitude = TRY(parse_double(words.next()));
  const double latitude = TRY(parse_double(words.next()));
  const geo::Point point{longitude, latitude};
  if (point.valid()) return point;
  return fail("ERR invalid longitude,latitude pair {:f},{:f}", longitude, latitude);
}

/// In metres.
Result<double> parse_length_unit(std::string_view word) {
  if (iequals(word, "m")) return 1;
  if (iequals(word, "km")) return 1000;
  if (iequals(word, "ft")) return 0.3048;
  if (iequals(word, "mi")) return 1609.34;
  return fail("ERR unsupported unit provided. please use M, KM, FT, MI");
}

std::optional<geo::Point> find_point(const SortedSet* set, std::string_view member) {
  const auto score = set != nullptr ? set->score(member) : std::nullopt;
  return score ? std::optional{geo::point_at(*score)} : std::nullopt;
}

void reply_distance(Context& ctx, double distance) {
  const int64_t scaled = std::llrint(distance * 10'000);
  ctx.reply.bulk(fmt::format("{}.{:04}", scaled / 10'000, scaled % 10'000));
}

void reply_point(Context& ctx, geo::Point point) {
  ctx.reply.array(2);
  for (const double degrees : {point.longitude, point.latitude}) {
    if (!ctx.has_old_rules()) {
      ctx.reply.real(degrees);
      continue;
    }
    const std::string text = format_long_double(degrees);
    ctx.reply.resp3() ? ctx.reply.raw(fmt::format(",{}\r\n", text)) : ctx.reply.bulk(text);
  }
}

Status geoadd(Context& ctx, Args args) {
  AddOptions add;
  Options options{args.subspan(2)};
  while (take_flag(options, "nx", add.nx) || take_flag(options, "xx", add.xx) ||
         take_flag(options, "ch", add.count_changed)) {
  }
  if (!options.more() || options.rest().size() % 3 != 0 || (add.nx && add.xx))
    return syntax_error();
  std::vector<Scored> members;
  while (options.more()) {
    const geo::Point point = TRY(take_point(options));
    members.push_back({options.next(), geo::score_of(point)});
  }
  return add_scored(ctx, args[1], members, add);
}

Status geopos(Context& ctx, Args args) {
  const SortedSet* set = TRY(ctx.db.find<SortedSet>(args[1]));
  ctx.reply.array(args.size() - 2);
  for (const std::string_view member : args.subspan(2)) {
    const auto point = find_point(set, member);
    point ? reply_point(ctx, *point) : ctx.reply.null_array();
  }
  return {};
}

Status geohash(Context& ctx, Args args) {
  const SortedSet* set = TRY(ctx.db.find<SortedSet>(args[1]));
  ctx.reply.array(args.size() - 2);
  for (const std::string_view member : args.subspan(2)) {
    const auto point = find_point(set, member);
    point ? ctx.reply.bulk(geo::text_of(*point)) : ctx.reply.null();
  }
  return {};
}

Status geodist(Context& ctx, Args args) {
  if (args.size() > 5) return syntax_error();
  const double unit = args.size() == 5 ? TRY(parse_length_unit(args[4])) : 1;
  const SortedSet* set = TRY(ctx.db.find<SortedSet>(args[1]));
  const auto from = find_point(set, args[2]);
  const auto to = find_point(set, args[3]);
  (from && to) ? reply_distance(ctx, geo::distance(*from, *to) / unit) : ctx.reply.null();
  return {};
}

enum class GeoForm { Radius, RadiusByMember, Search };

/// GEOSEARCH, GEORADIUS or one of their relatives.
class GeoSearch {
 public:
  GeoSearch(Context& ctx, GeoForm form, bool may_store)
      : ctx_(ctx), form_(form), may_store_(may_store) {}

  Status run(Args args) {
    Options options{args.subspan(1)};
    if (form_ == GeoForm::Search && may_store_) store_ = options.next();
    set_ = TRY(ctx_.db.find<SortedSet>(options.next()));
    if (form_ == GeoForm::RadiusByMember && set_ == nullptr) {
      options = Options{options.rest().subspan(3)};
    } else if (form_ != GeoForm::Search) {
      TRY(form_ == GeoForm::Radius ? take_centre(options) : take_centre_member(options));
      TRY(take_radius(options));
    }
    while (options.more()) {
      TRY(take_option(options));
    }
    TRY(check(args[0]));

    const std::vector<Match> matches = find_matches();
    if (store_) return store(matches);
    reply(matches);
    return {};
  }

 private:
  struct Match {
    Scored scored;
    /// In the unit of the request.
    double distance;
  };

  Status take_option(Options& options) {
    if (take_flag(options, "withdist", with_distance_) ||
        take_flag(options, "withhash", with_hash_) ||
        take_flag(options, "withcoord", with_point_) || take_flag(options, "any", any_)) {
      return {};
    }
    const bool search = form_ == GeoForm::Search;
    const bool has_centre = from_point_ || from_member_;
    const bool may_centre = search && !polygon_;
    if (options.take("asc")) {
      order_ = Direction::Forward;
    } else if (options.take("desc")) {
      order_ = Direction::Backward;
    } else if (const auto text = options.take_value("count")) {
      const int64_t count = TRY(parse_integer(*text));
      if (count <= 0) return fail("ERR COUNT must be > 0");
      count_ = count;
    } else if (may_store_ && !search && options.take("store", 1)) {
      store_ = options.next();
      stores_distance_ = false;
    } else if (may_store_ && options.take("storedist", search ? 0 : 1)) {
      if (!search) store_ = options.next();
      stores_distance_ = true;
    } else if (may_centre && !from_point_ && options.take("frommember", 1)) {
      return take_centre_member(options);
    } else if (may_centre && !from_member_ && options.take("fromlonlat", 2)) {
      return take_centre(options);
    } else if (may_centre && !area_.is_box && options.take("byradius", 2)) {
      return take_radius(options);
    } else if (may_centre && !by_radius_ && options.take("bybox", 3)) {
      return take_box(options);
    } else if (search && !has_centre && !by_radius_ && !area_.is_box &&
               options.take("bypolygon", 2)) {
      return take_polygon(options);
    } else {
      return syntax_error();
    }
    return {};
  }

  Status take_centre(Options& options) {
    from_point_ = true;
    area_.centre = TRY(take_point(options));
    return {};
  }

  Status take_centre_member(Options& options) {
    from_member_ = true;
    const auto centre = find_point(set_, options.next());
    if (set_ != nullptr && !centre) return fail("ERR could not decode requested zset member");
    area_.centre = centre.value_or(geo::Point{});
    return {};
  }

  Status take_radius(Options& options) {
    by_radius_ = true;
    const auto radius = to_double(options.next());
    if (!radius) return fail("ERR need numeric radius");
    if (*radius < 0) return fail("ERR radius cannot be negative");
    unit_ = TRY(parse_length_unit(options.next()));
    area_.half_width = area_.half_height = *radius * unit_;
    return {};
  }

  Status take_box(Options& options) {
    area_.is_box = true;
    const auto width = to_double(options.next());
    if (!width) return fail("ERR need numeric width");
    const auto height = to_double(options.next());
    if (!height) return fail("ERR need numeric height");
    if (*width < 0 || *height < 0) return fail("ERR height or width cannot be negative");
    unit_ = TRY(parse_length_unit(options.next()));
    area_.half_width = *width * unit_ / 2;
    area_.half_height = *height * unit_ / 2;
    return {};
  }

  Status take_polygon(Options& options) {
    constexpr int64_t kMaxVertices = 10'000;
    const int64_t count =
        TRY(parse_integer(options.next(), INT32_MIN, INT32_MAX, "ERR invalid number of vertices"));
    if (count < 3 || 2 * count > std::ssize(options.rest())) {
      return fail("ERR GEOSEARCH BYPOLYGON must have at least 3 vertices");
    }
    if (count > kMaxVertices) return fail("ERR a polygon has at most {} vertices", kMaxVertices);
    polygon_.emplace();
    for (int64_t i = 0; i < count; ++i) polygon_->vertices.push_back(TRY(take_point(options)));
    area_.centre = polygon_->centre();
    return {};
  }

  /// The distance from the centre, if the point is inside.
  [[nodiscard]] std::optional<double> distance_to(geo::Point point) const {
    if (!polygon_) return area_.distance_to(point);
    if (!polygon_->contains(point)) return std::nullopt;
    return geo::distance(area_.centre, point);
  }

  [[nodiscard]] Status check(std::string_view command) const {
    const bool search = form_ == GeoForm::Search;
    if (store_ && extras() > 0) {
      return fail("ERR {} is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                  search ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS");
    }
    if (search && !polygon_ && !from_member_ && !from_point_) {
      return fail("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for {}", command);
    }
    if (search && !polygon_ && !by_radius_ && !area_.is_box) {
      return fail("ERR exactly one of BYRADIUS and BYBOX can be specified for {}", command);
    }
    if (any_ && !count_) return fail("ERR the ANY argument requires COUNT argument");
    return {};
  }

  [[nodiscard]] int extras() const { return with_distance_ + with_hash_ + with_point_; }

  [[nodiscard]] std::vector<Match> find_matches() const {
    // Cells are walked in pieces, so that ANY can stop early.
    constexpr size_t kPiece = 256;
    std::vector<Match> matches;
    if (set_ == nullptr) return matches;
    const size_t enough = any_ ? *count_ : SIZE_MAX;
    const auto rank_of = [&](double score) {
      return set_->count_before([score](const Scored& other) { return other.score < score; });
    };
    const auto offer = [&](const Scored& scored) {
      const auto metres = distance_to(geo::point_at(scored.score));
      if (metres && matches.size() < enough) matches.push_back({scored, *metres / unit_});
    };
    for (const geo::ScoreRange& range : polygon_ ? polygon_->ranges() : area_.ranges()) {
      const size_t end = rank_of(range.last);
      for (size_t rank = rank_of(range.first); rank < end && matches.size() < enough;
           rank += kPiece) {
        set_->walk(rank, std::min(kPiece, end - rank), Direction::Forward, offer);
      }
    }
    if (order_ || (count_ && !any_)) {
      const double sign = order_ == Direction::Backward ? -1 : 1;
      std::ranges::stable_sort(matches, {}, [sign](const Match& it) { return sign * it.distance; });
    }
    if (count_ && *count_ < matches.size()) matches.resize(*count_);
    return matches;
  }

  void reply(std::span<const Match> matches) {
    ctx_.reply.array(matches.size());
    for (const auto& [scored, distance] : matches) {
      if (extras() > 0) ctx_.reply.array(1 + extras());
      ctx_.reply.bulk(scored.member);
      if (with_distance_) reply_distance(ctx_, distance);
      if (with_hash_) ctx_.reply.integer(static_cast<int64_t>(scored.score));
      if (with_point_) reply_point(ctx_, geo::point_at(scored.score));
    }
  }

  /// Replicates the result itself, since another node's sine may differ in its last bit.
  Status store(std::span<const Match> matches) {
    const ContainerLimits limits = container_limits(ctx_.settings);
    auto result = std::make_unique<SortedSet>();
    std::vector<std::string> pairs;
    for (const auto& [scored, distance] : matches) {
      const double score = stores_distance_ ? distance : scored.score;
      result->set(scored.member, score, limits);
      pairs.emplace_back(NumberText{score}.view());
      pairs.emplace_back(scored.member);
    }
    replicate_replacement(ctx_, "zadd", *store_, pairs);
    return store_result(ctx_, *store_, std::move(result), notify::kSortedSet,
                        form_ == GeoForm::Search ? "geosearchstore" : "georadiusstore");
  }

  Context& ctx_;
  const GeoForm form_;
  const bool may_store_;
  const SortedSet* set_ = nullptr;

  geo::Area area_;
  std::optional<geo::Polygon> polygon_;
  double unit_ = 1;
  bool from_point_ = false;
  bool from_member_ = false;
  bool by_radius_ = false;

  std::optional<Direction> order_;
  std::optional<size_t> count_;
  bool any_ = false;
  bool with_distance_ = false;
  bool with_hash_ = false;
  bool with_point_ = false;
  std::optional<std::string_view> store_;
  bool stores_distance_ = false;
};

template <GeoForm kForm, bool kMayStore>
Status geosearch(Context& ctx, Args args) {
  return GeoSearch{ctx, kForm, kMayStore}.run(args);
}

}  // namespace

void add_geo_commands(Registry& registry) {
  using enum GeoForm;
  registry.add({
      {"geoadd", geoadd},
      {"geodist", geodist},
      {"geohash", geohash},
      {"geopos", geopos},
      {"georadius", geosearch<Radius, true>},
      {"georadius_ro", geosearch<Radius, false>},
      {"georadiusbymember", geosearch<RadiusByMember, true>},
      {"georadiusbymember_ro", geosearch<RadiusByMember, false>},
      {"geosearch", geosearch<Search, false>},
      {"geosearchstore", geosearch<Search, true>},
  });
}

}  // namespace picket::node
