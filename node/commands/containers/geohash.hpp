#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// Places on Earth as sorted-set scores, in the form that Redis gives them: 26 bits of longitude
/// interleaved with 26 of latitude, so that a cell of the grid is one range of scores.
namespace picket::node::geo {

/// In degrees.
struct Point {
  double longitude = 0;
  double latitude = 0;

  /// Whether it lies within the square of the Web Mercator projection.
  [[nodiscard]] bool valid() const;
};

double score_of(Point point);
/// The centre of the score's cell. Any score stands for some point.
Point point_at(double score);
/// The standard geohash, in 11 characters.
std::string text_of(Point point);

/// In metres, over a sphere.
double distance(Point from, Point to);

/// From `first` up to, but without, `last`.
struct ScoreRange {
  double first;
  double last;

  bool operator==(const ScoreRange&) const = default;
};

/// A circle or a box around a centre. Lengths are in metres.
struct Area {
  Point centre;
  bool is_box = false;
  /// Both are the radius of a circle.
  double half_width = 0;
  double half_height = 0;

  /// Up to nine disjoint ranges that hold all of the area's scores, the centre's first.
  [[nodiscard]] std::vector<ScoreRange> ranges() const;
  /// The distance from the centre, if the point is inside.
  [[nodiscard]] std::optional<double> distance_to(Point point) const;
};

/// A closed line through points, straight in degrees. It does not cross the date line.
struct Polygon {
  std::vector<Point> vertices;

  /// The mean of the vertices on the sphere, from which distances are measured.
  [[nodiscard]] Point centre() const;
  /// Up to nine disjoint ranges that hold all of its scores.
  [[nodiscard]] std::vector<ScoreRange> ranges() const;
  [[nodiscard]] bool contains(Point point) const;
};

}  // namespace picket::node::geo
