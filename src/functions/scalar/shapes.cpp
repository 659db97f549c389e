// Points in plane figures, and places as geohashes.
#include <cmath>

#include "functions/array_tools.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/scalar/composition.h"

namespace stoa {
namespace {

enum class Side : uint8_t { outside, on_edge, inside };

/// Counts the edges that a ray from the point crosses.
Side side_of(double x, double y, std::span<const double> xs, std::span<const double> ys) {
  if (xs.size() < 3 || !std::isfinite(x) || !std::isfinite(y)) return Side::outside;
  bool inside = false;
  for (size_t i = 0, j = xs.size() - 1; i < xs.size(); j = i++) {
    const double cross = ((xs[j] - xs[i]) * (y - ys[i])) - ((ys[j] - ys[i]) * (x - xs[i]));
    if (cross == 0 && (x - xs[i]) * (x - xs[j]) <= 0 && (y - ys[i]) * (y - ys[j]) <= 0) return Side::on_edge;
    if ((ys[i] > y) != (ys[j] > y) && (cross > 0) == (ys[j] > ys[i])) inside = !inside;
  }
  return inside ? Side::inside : Side::outside;
}

/// The second argument has arrays of polygons, each an outer ring and then holes.
Vector points_in_polygons(Arguments arguments, size_t rows) {
  const Vector points = arguments[0].flatten_deep();
  const Vector polygons = arguments[1].elements().flatten_deep();
  const Vector& rings = polygons.elements();
  const auto coordinates = [](const Vector& pairs) {
    return std::pair(pairs.children()[0].values<double>(), pairs.children()[1].values<double>());
  };
  const auto [xs, ys] = coordinates(points);
  const auto [corner_xs, corner_ys] = coordinates(rings.elements());
  const ArrayRows polygons_of(arguments[1]);
  const ArrayRows rings_of(polygons);
  const ArrayRows corners_of(rings);
  Buffer<uint8_t> results(rows, 0);
  for (size_t row = 0; row < rows; ++row) {
    const auto side = [&](size_t ring) {
      const Places corners = corners_of[ring];
      return side_of(xs[row], ys[row], corner_xs.subspan(corners.begin, corners.size()),
                     corner_ys.subspan(corners.begin, corners.size()));
    };
    const Places own = polygons_of[row];
    for (size_t polygon = own.begin; polygon < own.end && results[row] == 0; ++polygon) {
      const Places its = rings_of[polygon];
      bool holds = its.size() > 0 && side(its.begin) != Side::outside;
      for (size_t hole = its.begin + 1; holds && hole < its.end; ++hole) holds = side(hole) != Side::inside;
      results[row] = static_cast<uint8_t>(holds);
    }
  }
  return Vector(std::move(results));
}

Binding bind_point_in_polygon(Call& call) {
  constexpr size_t levels = 3;
  call.expect_count(2, SIZE_MAX);
  const auto is_point = [](const Type& type) {
    return type.id() == TypeId::tuple && type.children().size() == 2 &&
           std::ranges::all_of(type.children(), &Type::is_number);
  };
  call.expect(0, is_point(call.type(0)), "a point, as a tuple of two numbers");
  const Type point = Type::tuple({TypeId::float64, TypeId::float64});
  Type wanted = point;
  const Type given = call.type(1);
  const Type* inner = &given;
  size_t depth = 0;
  for (; inner->id() == TypeId::array; inner = &inner->element(), ++depth) wanted = Type::array(wanted);
  call.expect(1, depth >= 1 && depth + (call.size() > 2 ? 1 : 0) <= levels && is_point(*inner),
              "a ring of points, or arrays of rings");
  std::vector<ExpressionPtr> parts;
  parts.reserve(call.size());
  for (size_t i = 1; i < call.size(); ++i) parts.push_back(call.cast(call.argument(i), wanted));
  for (; depth < levels; ++depth) parts = {call.call("array", parts)};
  call.arguments() = {call.cast(call.argument(0), point), parts[0]};
  return Kernel{.type = TypeId::uint8, .run = points_in_polygons};
}

bool is_in_ellipse(double x, double y, double center_x, double center_y, double half_width,
                   double half_height) noexcept {
  const double across = (x - center_x) / half_width;
  const double up = (y - center_y) / half_height;
  return (across * across) + (up * up) <= 1;
}

Binding bind_point_in_ellipses(Call& call) {
  call.expect_count(6 + ((std::max<size_t>(call.size(), 6) - 6) / 4 * 4));
  std::vector<ExpressionPtr> tests = {small_constant(0)};
  for (size_t i = 2; i < call.size(); i += 4) {
    std::vector<ExpressionPtr> own = {call.argument(0), call.argument(1)};
    own.insert(own.end(), &call.argument(i), &call.argument(i) + 4);
    tests.push_back(call.sibling("pointInEllipse", std::move(own), NullHandling::propagate)
                        .bind(lift<is_in_ellipse>("x", "y", "x", "y", "half axis", "half axis")));
  }
  return call.call("or", std::move(tests));
}

constexpr std::string_view geohash_digits = "0123456789bcdefghjkmnpqrstuvwxyz";
constexpr int64_t longest_geohash = 12;
constexpr int digit_bits = 5;

/// A part of the map, which each bit of a geohash halves: by longitude and by latitude in turn.
struct Cell {
  std::array<double, 2> center = {0, 0};
  std::array<double, 2> reach = {180, 90};
  size_t axis = 0;

  void halve(bool is_upper) {
    reach[axis] /= 2;
    center[axis] += is_upper ? reach[axis] : -reach[axis];
    axis ^= 1;
  }
};

void encode_geohash(Buffer<char>& out, double longitude, double latitude, int64_t length) {
  Cell cell;
  for (int64_t left = length < 1 ? longest_geohash : std::min(length, longest_geohash); left > 0; --left) {
    size_t digit = 0;
    for (int bit = 0; bit < digit_bits; ++bit) {
      const bool is_upper = (cell.axis == 0 ? longitude : latitude) >= cell.center[cell.axis];
      digit = (2 * digit) + (is_upper ? 1 : 0);
      cell.halve(is_upper);
    }
    out.push_back(geohash_digits[digit]);
  }
}

Binding bind_encode_geohash(Call& call) {
  call.expect_count(2, 3);
  if (call.size() == 2) call.arguments().push_back(small_constant(longest_geohash));
  return lift<encode_geohash>("longitude", "latitude", "length")(call);
}

Vector decode_geohashes(Arguments arguments, size_t rows) {
  Buffer<double> longitudes;
  Buffer<double> latitudes;
  for (const std::string_view text : arguments[0].values<std::string_view>()) {
    Cell cell;
    for (const char c : text.substr(0, std::min<size_t>(text.find('\0'), longest_geohash))) {
      const size_t digit = geohash_digits.find(c);
      if (digit == std::string_view::npos)
        throw Error(ErrorCode::bad_arguments, "A geohash has only the characters {}", geohash_digits);
      for (int bit = digit_bits - 1; bit >= 0; --bit) cell.halve(((digit >> bit) & 1) != 0);
    }
    longitudes.push_back(cell.center[0]);
    latitudes.push_back(cell.center[1]);
  }
  return Vector::tuple({Vector(std::move(longitudes)), Vector(std::move(latitudes))}, rows);
}

Binding bind_decode_geohash(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).is_string(), "a string");
  return Kernel{.type = Type::tuple({TypeId::float64, TypeId::float64}, {"longitude", "latitude"}),
                .run = decode_geohashes,
                .can_fail = true};
}

}  // namespace

void register_shapes(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("pointInPolygon", bind_point_in_polygon,
             "`pointInPolygon((x, y), ring[, hole...])`: 1 if the point is in the polygon or on its edge. An array of "
             "rings is a polygon too, and an array of those is their union.",
             "(1, 1), [(0, 0), (4, 0), (0, 4)]", "1");
  family.add("pointInEllipses", bind_point_in_ellipses,
             "`pointInEllipses(x, y, x0, y0, a0, b0, ...)`: 1 if the point is in any ellipse with such a centre and "
             "half axes.",
             "1, 1, 0, 0, 2, 2", "1");
  family.add("geohashEncode", bind_encode_geohash,
             "`geohashEncode(longitude, latitude[, length])`: the geohash of a place, of at most 12 characters.",
             "-5.6, 42.6, 5", "ezs42");
  family.add("geohashDecode", bind_decode_geohash, "The longitude and latitude of the middle of a geohash.", "'ezs42'",
             "(-5.60302734375,42.60498046875)");
}

}  // namespace stoa
