// Distances between places, each given as a longitude and a latitude in degrees.
#include <cmath>
#include <numbers>

#include "functions/family.h"
#include "functions/lift.h"

namespace stoa {
namespace {

constexpr double degree = std::numbers::pi / 180;

// Of WGS 84, in metres.
constexpr double equator_radius = 6'378'137;
constexpr double equal_area_radius = 6'371'007.180918475;
constexpr double flattening = 1 / 298.257223563;

double square(double x) { return x * x; }

/// By the haversine formula, all in radians.
double central_angle(double longitudes_apart, double latitude_a, double latitude_b) {
  const double haversine = square(std::sin((latitude_b - latitude_a) / 2)) +
                           (std::cos(latitude_a) * std::cos(latitude_b) * square(std::sin(longitudes_apart / 2)));
  return 2 * std::asin(std::sqrt(std::clamp(haversine, 0.0, 1.0)));
}

double sphere_angle(double longitude_a, double latitude_a, double longitude_b, double latitude_b) noexcept {
  if (std::isinf(longitude_b - longitude_a)) return HUGE_VAL;
  return central_angle((longitude_b - longitude_a) * degree, latitude_a * degree, latitude_b * degree) / degree;
}

double sphere_distance(double longitude_a, double latitude_a, double longitude_b, double latitude_b) noexcept {
  return equal_area_radius * degree * sphere_angle(longitude_a, latitude_a, longitude_b, latitude_b);
}

/// By Lambert's formula for long lines.
double ellipsoid_distance(double longitude_a, double latitude_a, double longitude_b, double latitude_b) noexcept {
  if (std::isinf(longitude_b - longitude_a)) return HUGE_VAL;
  const double a = std::atan((1 - flattening) * std::tan(latitude_a * degree));
  const double b = std::atan((1 - flattening) * std::tan(latitude_b * degree));
  const double angle = central_angle((longitude_b - longitude_a) * degree, a, b);
  if (angle == 0) return 0;
  const double mean = (a + b) / 2;
  const double half_apart = (b - a) / 2;
  const double x = (angle - std::sin(angle)) * square(std::sin(mean) * std::cos(half_apart) / std::cos(angle / 2));
  const double y = (angle + std::sin(angle)) * square(std::cos(mean) * std::sin(half_apart) / std::sin(angle / 2));
  return equator_radius * (angle - (flattening / 2 * (x + y)));
}

template <auto distance>
void add_distance(FunctionRegistry& registry, const char* name, const char* what, const char* result) {
  registry.add({.name = name,
                .doc = fmt::format("`{}(longitude, latitude, longitude, latitude)`: {}.", name, what),
                .example = {.sql = fmt::format("round({}(0, 0, 1, 0))", name), .result = result},
                .kernel = lift<distance>("longitude", "latitude", "longitude", "latitude")});
}

}  // namespace

void register_geography(FunctionRegistry& registry) {
  add_distance<sphere_angle>(registry, "greatCircleAngle", "the degrees between two places on a sphere", "1");
  add_distance<sphere_distance>(registry, "greatCircleDistance",
                                "the metres between two places on a sphere of the Earth's size", "111195");
  add_distance<ellipsoid_distance>(registry, "geoDistance", "the metres between two places on the WGS 84 ellipsoid",
                                   "111319");
}

}  // namespace stoa
