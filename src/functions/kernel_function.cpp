#include "functions/kernel_function.h"

#include <algorithm>

#include "functions/scalar/choose.h"
#include "functions/vector_tools.h"
#include "stoa/columns/builder.h"
#include "stoa/columns/packed.h"
#include "stoa/columns/selection.h"

namespace stoa {
namespace {

class KernelFunction final : public BoundFunction {
 public:
  KernelFunction(Kernel kernel, Type type, NullHandling nulls)
      : kernel_(std::move(kernel)), type_(std::move(type)), nulls_(nulls) {}

  [[nodiscard]] Vector execute(Arguments arguments, size_t rows) const override {
    if (rows == 0) return make_vector(type_, {});
    arguments = arguments.first(std::min(arguments.size(), kernel_.input_count));
    if (nulls_ == NullHandling::propagate && std::ranges::any_of(arguments, &Vector::nulls)) {
      return run_around_nulls(arguments, rows);
    }
    return run(arguments, rows);
  }

  [[nodiscard]] bool can_fail() const override { return kernel_.can_fail; }
  [[nodiscard]] bool is_deterministic() const override { return kernel_.is_deterministic; }
  [[nodiscard]] LogicalRole logical_role() const override { return kernel_.role; }
  [[nodiscard]] size_t input_count() const override { return kernel_.input_count; }
  [[nodiscard]] bool takes_codes() const override { return kernel_.takes_codes; }
  [[nodiscard]] bool is_conditional() const override { return kernel_.is_conditional; }

  [[nodiscard]] Monotonicity monotonicity(const Value& low, const Value& high) const override {
    return kernel_.monotonicity ? kernel_.monotonicity(low, high) : Monotonicity::unknown;
  }

  [[nodiscard]] const AcceptedRanges* accepted_ranges() const override {
    return kernel_.ranges ? &*kernel_.ranges : nullptr;
  }

 private:
  [[nodiscard]] Vector run(Arguments arguments, size_t rows) const {
    if (kernel_.is_deterministic && std::ranges::all_of(arguments, &Vector::is_constant)) {
      return kernel_.run(map_vectors(arguments, &Vector::single), 1).repeat(0, rows);
    }
    if (kernel_.takes_codes || std::ranges::none_of(arguments, &Vector::is_coded)) return kernel_.run(arguments, rows);
    return kernel_.run(map_vectors(arguments, decoded), rows);
  }

  [[nodiscard]] Vector run_around_nulls(Arguments arguments, size_t rows) const {
    Vector marks = arguments[0].null_marks();
    for (const Vector& argument : arguments.subspan(1)) marks = either_mark(marks, argument.null_marks());
    if (marks.is_constant() && marks.values<uint8_t>()[0] != 0) return Vector::constant(type_, {}, rows);

    const std::vector<Vector> bare = map_vectors(arguments, &Vector::without_nulls);
    if (!kernel_.can_fail) return with_nulls(run(bare, rows), marks);
    const Selection live = Selection::where(marks).inverted();
    if (live.count() == 0) return Vector::constant(type_, {}, rows);
    const std::vector<Vector> kept = map_vectors(bare, [&](const Vector& argument) { return argument.filter(live); });
    return with_nulls(expand(run(kept, live.count()), live, type_), marks);
  }

  [[nodiscard]] Vector with_nulls(const Vector& values, const Vector& marks) const {
    return is_tagged(type_) ? choose(marks, Vector::constant(type_, {}, values.size()), values)
                            : add_nulls(values, marks);
  }

  Kernel kernel_;
  Type type_;
  NullHandling nulls_;
};

}  // namespace

std::shared_ptr<const BoundFunction> make_kernel_function(Kernel kernel, Type type, NullHandling nulls) {
  return std::make_shared<KernelFunction>(std::move(kernel), std::move(type), nulls);
}

}  // namespace stoa
