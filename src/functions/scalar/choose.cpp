#include "functions/scalar/choose.h"

#include <array>

#include "functions/lift.h"
#include "functions/vector_tools.h"
#include "stoa/columns/dictionary.h"
#include "stoa/columns/selection.h"

namespace stoa {
namespace {

/// Calls `use` with something that gives the rows of a flat or constant vector by index.
template <typename T, typename Use>
Vector with_rows(const Vector& vector, const Use& use) {
  return vector.is_constant() ? use(lift_detail::Repeated<T>{vector.values<T>()[0]}) : use(vector.values<T>().data());
}

/// Requires: `flags` are flat bytes, and the others flat or constant numbers, whose NULL marks are ignored.
Vector blend(const Vector& flags, const Vector& yes, const Vector& no) {
  const Vector bits = visit_width(byte_width(yes.physical()), [&]<typename T>() {
    const auto pick = [](uint8_t flag, T a, T b) { return flag != 0 ? a : b; };
    return with_rows<T>(yes, [&](auto a) {
      return with_rows<T>(no, [&](auto b) {
        return Vector(lift_detail::compute(flags.size(), pick, flags.values<uint8_t>().data(), a, b));
      });
    });
  });
  return bits.reinterpret(yes.physical());
}

Vector choose_numbers(const Vector& flags, const Vector& yes, const Vector& no) {
  Vector result = blend(flags, decoded(yes), decoded(no));
  if (yes.nulls() == nullptr && no.nulls() == nullptr) return result;
  return result.with_nulls(blend(flags, yes.null_marks(), no.null_marks()));
}

/// The rows of `vector` as codes of the dictionary of `coded`, if those are cheap to find.
std::optional<Vector> codes_like(const Vector& vector, const Vector& coded) {
  const Dictionary& dictionary = coded.dictionary();
  if (vector.is_coded() && &vector.dictionary() == &dictionary) return vector.code_vector();
  if (!vector.is_constant() || dictionary.size() == 0) return std::nullopt;
  if (vector.is_null(0)) return constant_number<uint32_t>(0, vector.size()).with_nulls(vector.null_marks());
  if (!dictionary.sorted()) return std::nullopt;
  const CodeRange found = dictionary.find({.low = vector.value(0), .high = vector.value(0)});
  return found.begin < found.end ? std::optional(constant_number(found.begin, vector.size())) : std::nullopt;
}

/// For any type. Only the rows that are chosen get decoded.
Vector interleave(const Selection& chosen, const Vector& yes, const Vector& no) {
  const Selection others = chosen.inverted();
  Buffer<uint32_t> sources(chosen.size());
  uint32_t next = 0;
  for (const uint32_t row : chosen.rows()) sources[row] = next++;
  for (const uint32_t row : others.rows()) sources[row] = next++;
  return Vector::concat(std::array{yes.filter(chosen), no.filter(others)}).take(sources);
}

}  // namespace

Vector choose(const Vector& condition, const Vector& yes, const Vector& no) {
  if (condition.is_constant()) return Selection::where(condition.single()).is_all() ? yes : no;
  Vector flags = condition.physical() == Physical::u8 ? condition.flatten() : truth_of(condition);
  if (condition.nulls() != nullptr) {
    flags = blend(condition.null_marks(), constant_number<uint8_t>(0, flags.size()), flags);
  }
  if (is_number(yes.physical())) return choose_numbers(flags, yes, no);

  if (const Vector& coded = yes.is_coded() ? yes : no; coded.is_coded()) {
    const std::optional<Vector> a = codes_like(yes, coded);
    const std::optional<Vector> b = codes_like(no, coded);
    if (a && b) return Vector::coded(choose_numbers(flags, *a, *b), coded.shared_dictionary());
  }
  const Selection chosen(flags.values<uint8_t>());
  if (chosen.is_all()) return yes;
  return chosen.count() == 0 ? no : interleave(chosen, yes, no);
}

}  // namespace stoa
