// How well scores rank labelled examples.
#include "functions/array_tools.h"
#include "functions/family.h"
#include "functions/scalar/composition.h"

namespace stoa {
namespace {

/// How many pairs of a positive and a negative example have the positive one ahead; a tie counts half.
/// `whole` describes a data set of which these are a band: its positives and negatives with higher scores, then all its
/// positives and negatives, or zeros. Requires: `scores` rise.
double area_under_curve(std::span<const double> scores, std::span<const double> labels, bool as_share,
                        std::span<const double> whole) {
  if (whole.size() != 4 || std::ranges::min(whole) < 0) {
    throw Error(ErrorCode::bad_arguments, "The offsets of arrayROCAUC must be four numbers that are not negative");
  }
  double area = 0;
  double negatives_below = 0;
  for (size_t begin = 0, end = 0; begin < scores.size(); begin = end) {
    double positives = 0;
    for (; end < scores.size() && (end == begin || scores[end] == scores[begin]); ++end) {
      positives += labels[end] > 0 ? 1 : 0;
    }
    const double negatives = static_cast<double>(end - begin) - positives;
    area += positives * (negatives_below + (negatives / 2));
    negatives_below += negatives;
  }
  area += whole[0] * negatives_below;
  if (!as_share) return area;
  const double positives = whole[2] > 0 ? whole[2] : whole[0] + static_cast<double>(scores.size()) - negatives_below;
  return area / (positives * (whole[3] > 0 ? whole[3] : whole[1] + negatives_below));
}

Binding bind_roc_auc(Call& call) {
  call.expect_count(2, 4);
  if (call.size() > 2) call.expect(2, call.type(2).id() == TypeId::boolean, "a Bool");
  if (call.size() > 3)
    call.expect(3, array_element(call, 3).is_integer() && !array_element(call, 3).nullable(), "an array of integers");
  const Type numbers = Type::array(TypeId::float64);
  const ExpressionPtr offsets =
      call.size() > 3 ? call.cast(call.argument(3), numbers) : make_constant(Value::List(4, Value(0.0)), numbers);
  for (size_t i = 0; i < 2; ++i) {
    const Type element = array_element(call, i);
    call.expect(i, (element.is_number() || element.is_enum()) && !element.nullable(), "an array of numbers");
    call.convert(i, numbers);
  }
  const bool as_share = call.size() == 2 || call.constant_integer(2) != 0;
  const ExpressionPtr differ =
      call.call("notEquals", {call.call("length", {call.argument(0)}), call.call("length", {call.argument(1)})});
  const ExpressionPtr labels =
      call.sibling("sameSize", {call.argument(1), differ}, NullHandling::propagate).bind([](Call& own) -> Binding {
        return unless_flagged(own, "There must be as many labels as scores");
      });
  const ExpressionPtr by_score = with_lambda(call, "arraySort", {labels, call.argument(0)},
                                             [](const std::vector<ExpressionPtr>& pair) { return pair[1]; });
  call.arguments() = {call.call("arraySort", {call.argument(0)}), by_score, offsets,
                      make_constant(as_share, TypeId::uint8)};
  const auto run = [as_share](Arguments arguments, size_t rows) {
    const Vector scores = arguments[0].flatten_deep();
    const Vector marks = arguments[1].flatten_deep();
    const Vector wholes = arguments[2].flatten_deep();
    Buffer<double> areas(rows);
    for (size_t row = 0; row < rows; ++row) {
      const Places own = ArrayRows(scores)[row];
      const Places whole = ArrayRows(wholes)[row];
      areas[row] = area_under_curve(scores.elements().values<double>().subspan(own.begin, own.size()),
                                    marks.elements().values<double>().subspan(own.begin, own.size()), as_share,
                                    wholes.elements().values<double>().subspan(whole.begin, whole.size()));
    }
    return Vector(std::move(areas));
  };
  return Kernel{.type = TypeId::float64, .run = run, .can_fail = true, .input_count = 3};
}

}  // namespace

void register_ranking(FunctionRegistry& registry) {
  Family(registry).add("arrayROCAUC", bind_roc_auc,
                       "`arrayROCAUC(scores, labels[, scaled[, offsets]])`: the area under the ROC curve.",
                       "[0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]", "0.75", {"arrayAUC"});
}

}  // namespace stoa
