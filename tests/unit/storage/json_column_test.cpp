#include <gtest/gtest.h>

#include "columns/random_vectors.h"
#include "encoding/encoded_in_memory.h"
#include "stoa/base/settings.h"
#include "stoa/columns/packed.h"
#include "stoa/columns/value_text.h"
#include "stoa/functions/evaluator.h"
#include "stoa/functions/subcolumn.h"

namespace stoa {
namespace {

std::vector<std::string> texts_of(const Type& type, const Vector& values) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (size_t row = 0; row < values.size(); ++row)
    texts.push_back(value_to_text(type, values.value(row), TextStyle::quoted));
  return texts;
}

/// Tuples of a number and an object whose paths are dense, sparse, mixed and rare.
Vector make_rows(const Type& type, size_t rows) {
  const TextParser parser(type.children()[1], {});
  VectorBuilder builder(type);
  for (size_t row = 0; row < rows; ++row) {
    const std::string text = fmt::format(R"({{"t":{},"n":{},"s":{},"sparse":{},"mixed":{},"rare{}":"u{}"}})", row % 9,
                                         row, row % 3 == 0 ? "null" : R"("text")", row % 2 == 0 ? "null" : "1.5",
                                         row % 2 == 0 ? "7" : "[7]", row % 50, row);
    builder.child(0).push(row);
    EXPECT_EQ(parser.parse(text, builder.child(1)), ParseStatus::ok);
    builder.end_row();
  }
  return builder.finish();
}

TEST(JsonColumn, APartReadsAsItsExpressionComputes) {
  const Type type = Type::parse("Tuple(id UInt32, j JSON(max_dynamic_paths = 4, t UInt8))");
  const Settings settings;
  const BindContext context{.settings = settings, .zone = TimeZone::utc()};
  for (const size_t rows : {10, 5000}) {
    const Vector values = make_rows(type, rows);
    const EncodedInMemory stored(type, {&values, 1}, {});
    const Selection selection = Selection::where(RandomVectors(rows).marks(rows - 3));
    const Batch chosen{.columns = {values.slice(3, rows - 3).filter(selection)}, .rows = selection.count()};
    for (const std::string name :
         {"id", "j", "j.t", "j.n", "j.n.:`Int64`", "j.n.:`UInt8`", "j.s", "j.s.:`Int64`", "j.sparse",
          "j.sparse.:`Float64`", "j.mixed", "j.mixed.:`Int64`", "j.rare7", "j.none"}) {
      SCOPED_TRACE(name);
      const ExpressionPtr expression = make_subcolumn(make_column(0, type), {&name, 1}, context);
      const std::optional<PartOfColumn> found = find_column_part(*expression);
      ASSERT_TRUE(found);
      EXPECT_EQ(texts_of(expression->type, stored.open(found->part)->read(3, rows - 3, &selection)),
                texts_of(expression->type, Evaluator({expression}).evaluate(chosen).columns[0]));
    }
  }
}

TEST(Packed, AnyValueComesBackFromADynamic) {
  RandomVectors random(1);
  for (const Type& type : assorted_types()) {
    SCOPED_TRACE(type.name());
    const Vector values = random.make(type, 300);
    const Vector back = tagged_element(to_tagged(type, values), type);
    for (size_t row = 0; row < values.size(); ++row) ASSERT_EQ(back.value(row), values.value(row));
  }
}

}  // namespace
}  // namespace stoa
