#include "node/commands/containers/geohash.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace picket::node::geo {
namespace {

constexpr int kFinestLevel = 26;
constexpr double kEarthRadius = 6372797.560856;
constexpr double kHalfEquator = 20037726.37;
constexpr double kRadiansPerDegree = std::numbers::pi / 180;

/// Degrees from -limit to limit, which a level divides into 2^level cells.
struct Axis {
  double limit;

  [[nodiscard]] uint32_t cell_of(double degrees, int level) const {
    return static_cast<uint32_t>(std::ldexp((degrees + limit) / (2 * limit), level));
  }
  [[nodiscard]] double start_of(uint32_t cell, int level) const {
    return -limit + std::ldexp(cell, -level) * (2 * limit);
  }
  [[nodiscard]] double centre_of(uint32_t cell) const {
    const double centre = (start_of(cell, kFinestLevel) + start_of(cell + 1, kFinestLevel)) / 2;
    return std::clamp(centre, -limit, limit);
  }
};

constexpr Axis kLongitude{180};
constexpr Axis kLatitude{85.05112878};

constexpr std::array<uint64_t, 6> kAlternatingRuns = {0x5555555555555555, 0x3333333333333333,
                                                      0x0f0f0f0f0f0f0f0f, 0x00ff00ff00ff00ff,
                                                      0x0000ffff0000ffff, 0x00000000ffffffff};

/// Moves bit n to bit 2n.
uint64_t spread(uint64_t bits) {
  for (int i = 4; i >= 0; --i) bits = (bits | bits << (1 << i)) & kAlternatingRuns[i];
  return bits;
}

uint32_t gather(uint64_t bits) {
  bits &= kAlternatingRuns[0];
  for (int i = 0; i < 5; ++i) bits = (bits | bits >> (1 << i)) & kAlternatingRuns[i + 1];
  return static_cast<uint32_t>(bits);
}

uint64_t interleave(uint32_t column, uint32_t row) { return spread(column) << 1 | spread(row); }

double radians(double degrees) { return degrees * kRadiansPerDegree; }

double north_south_distance(Point from, Point to) {
  return kEarthRadius * std::abs(radians(to.latitude) - radians(from.latitude));
}

/// The level whose cells are about as large as the radius. Cells narrow towards the poles.
int level_for(double radius, double latitude) {
  if (radius == 0) return kFinestLevel;
  int level = -1 - (std::abs(latitude) > 66) - (std::abs(latitude) > 80);
  for (; radius < kHalfEquator && level < kFinestLevel; radius *= 2) ++level;
  return std::max(level, 1);
}

/// An area's extent along one axis, and the cell of its centre, at some level.
struct Extent {
  Axis axis;
  double centre;
  double reach;
  int level;

  [[nodiscard]] uint32_t cell(int step) const {
    const uint32_t own = axis.cell_of(centre, level);
    return step == 0 ? own : (own + step) & ((1U << level) - 1);
  }
  /// Whether the centre's cell and its two neighbours span it.
  [[nodiscard]] bool covered() const {
    return !(axis.start_of(cell(1) + 1, level) < centre + reach ||
             axis.start_of(cell(-1), level) > centre - reach);
  }
  /// Whether it may reach into the cell `step` away.
  [[nodiscard]] bool touches(int step) const {
    if (step == 0 || level < 2) return true;
    return step < 0 ? !(axis.start_of(cell(0), level) < centre - reach)
                    : !(axis.start_of(cell(0) + 1, level) > centre + reach);
  }
};

}  // namespace

bool Point::valid() const {
  return std::abs(longitude) <= kLongitude.limit && std::abs(latitude) <= kLatitude.limit;
}

double score_of(Point point) {
  return static_cast<double>(interleave(kLongitude.cell_of(point.longitude, kFinestLevel),
                                        kLatitude.cell_of(point.latitude, kFinestLevel)));
}

Point point_at(double score) {
  const uint64_t bits = score >= 0 && score < 0x1p64 ? static_cast<uint64_t>(score) : 0;
  return {kLongitude.centre_of(gather(bits >> 1)), kLatitude.centre_of(gather(bits))};
}

std::string text_of(Point point) {
  constexpr std::string_view kDigits = "0123456789bcdefghjkmnpqrstuvwxyz";
  const uint64_t bits = interleave(kLongitude.cell_of(point.longitude, kFinestLevel),
                                   Axis{90}.cell_of(point.latitude, kFinestLevel));
  std::string text;
  for (int shift = 2 * kFinestLevel - 5; shift >= 0; shift -= 5)
    text += kDigits[bits >> shift & 31];
  return text + '0';
}

double distance(Point from, Point to) {
  const double across = std::sin((radians(to.longitude) - radians(from.longitude)) / 2);
  if (across == 0) return north_south_distance(from, to);
  const double along = std::sin((radians(to.latitude) - radians(from.latitude)) / 2);
  const double haversine = along * along + std::cos(radians(from.latitude)) *
                                               std::cos(radians(to.latitude)) * across * across;
  return 2 * kEarthRadius * std::asin(std::min(std::sqrt(haversine), 1.0));
}

std::vector<ScoreRange> Area::ranges() const {
  const double radius =
      is_box ? std::sqrt(half_width * half_width + half_height * half_height) : half_width;
  const int level = level_for(radius, centre.latitude);
  Extent rows{kLatitude, centre.latitude, half_height / kEarthRadius / kRadiansPerDegree, level};
  // In degrees, the area is widest along the edge that is nearer to a pole.
  const double narrowing = std::cos(radians(std::abs(centre.latitude) + rows.reach));
  Extent columns{kLongitude, centre.longitude,
                 half_width / kEarthRadius / narrowing / kRadiansPerDegree, level};
  if (level > 1 && !(rows.covered() && columns.covered())) rows.level = columns.level = level - 1;

  // Unsorted results come in this order, as they do from Redis.
  constexpr std::array<std::array<int, 2>, 9> kNeighbours{
      {{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}}};
  const double width = std::ldexp(1, 2 * (kFinestLevel - rows.level));
  std::vector<ScoreRange> found;
  for (const auto [east, north] : kNeighbours) {
    if (!columns.touches(east) || !rows.touches(north)) continue;
    const auto cell = static_cast<double>(interleave(columns.cell(east), rows.cell(north)));
    const ScoreRange range{cell * width, (cell + 1) * width};
    if (std::ranges::find(found, range) == found.end()) found.push_back(range);
  }
  return found;
}

std::optional<double> Area::distance_to(Point point) const {
  if (is_box && (north_south_distance(point, centre) > half_height ||
                 distance(point, {centre.longitude, point.latitude}) > half_width)) {
    return std::nullopt;
  }
  const double metres = distance(centre, point);
  return is_box || metres <= half_width ? std::optional{metres} : std::nullopt;
}

Point Polygon::centre() const {
  double x = 0;
  double y = 0;
  double z = 0;
  for (const auto [longitude, latitude] : vertices) {
    x += std::cos(radians(latitude)) * std::cos(radians(longitude));
    y += std::cos(radians(latitude)) * std::sin(radians(longitude));
    z += std::sin(radians(latitude));
  }
  return {std::atan2(y, x) / kRadiansPerDegree,
          std::atan2(z, std::hypot(x, y)) / kRadiansPerDegree};
}

std::vector<ScoreRange> Polygon::ranges() const {
  const auto [west, east] = std::ranges::minmax(vertices, {}, &Point::longitude);
  const auto [south, north] = std::ranges::minmax(vertices, {}, &Point::latitude);
  for (int level = kFinestLevel;; --level) {
    const uint32_t left = kLongitude.cell_of(west.longitude, level);
    const uint32_t right = kLongitude.cell_of(east.longitude, level);
    const uint32_t bottom = kLatitude.cell_of(south.latitude, level);
    const uint32_t top = kLatitude.cell_of(north.latitude, level);
    if (right - left > 2 || top - bottom > 2) continue;
    const double width = std::ldexp(1, 2 * (kFinestLevel - level));
    std::vector<ScoreRange> found;
    for (uint32_t column = left; column <= right; ++column) {
      for (uint32_t row = bottom; row <= top; ++row) {
        const auto cell = static_cast<double>(interleave(column, row));
        found.push_back({cell * width, (cell + 1) * width});
      }
    }
    return found;
  }
}

/// A ray to the east from a point inside crosses an odd number of edges.
bool Polygon::contains(Point point) const {
  bool inside = false;
  Point from = vertices.back();
  for (const Point to : vertices) {
    if ((from.latitude > point.latitude) != (to.latitude > point.latitude)) {
      const double share = (point.latitude - to.latitude) / (from.latitude - to.latitude);
      inside ^= point.longitude < to.longitude + share * (from.longitude - to.longitude);
    }
    from = to;
  }
  return inside;
}

}  // namespace picket::node::geo
