#include "planner/joins.h"

#include "planner/binder.h"
#include "stoa/base/settings.h"
#include "stoa/base/text.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

using JoinKind = sql::Join::Kind;
using Strictness = sql::Join::Strictness;
using Matches = step::Join::Matches;

constexpr size_t most_tables = 200;  // Each is a step, and plans are walked by recursion.

/// By its table's alias, which is the last qualifier, if there is one besides `t` and `db.t`.
std::string label_with_table(const SourceColumn& column) {
  return (column.qualifiers.size() == 2 ? column.qualifiers.front() : column.qualifiers.back()) + "." + column.name;
}

/// Binds one JOIN clause. Both inputs are first projected to the types that the join gives their columns.
class JoinBinder {
 public:
  JoinBinder(Relation left, Relation right, const sql::Join& join, const sql::Select& select, const Scope& scope)
      : left_(std::move(left)), right_(std::move(right)), join_(join), select_(select), scope_(scope) {
    if (join.kind == JoinKind::paste) throw scope.locate(unsupported("PASTE JOIN"), join.offset);
    if (left_.tables >= most_tables) {
      throw Error(ErrorCode::too_big_ast, "A SELECT joins more than {} tables", most_tables);
    }
    if (strictness_ == Strictness::unspecified && join.kind != JoinKind::cross && join.kind != JoinKind::comma) {
      strictness_ =
          equals_ignoring_case(scope.bind.settings.join_default_strictness, "ANY") ? Strictness::any : Strictness::all;
    }
    const bool one_sided = strictness_ == Strictness::asof ? join.kind != JoinKind::right && join.kind != JoinKind::full
                                                           : join.kind != JoinKind::full;
    if (strictness_ > Strictness::all && !one_sided) {
      throw scope.locate(unsupported("This kind of ANY, SEMI, ANTI or ASOF JOIN"), join.offset);
    }
  }

  /// With `of_totals` each side has one row, and they match.
  Relation bind(bool of_totals) && {
    find_shared_columns();
    const bool use_nulls = scope_.bind.settings.join_use_nulls;
    prepare(left_, &Shared::left, use_nulls && (join_.kind == JoinKind::right || join_.kind == JoinKind::full));
    prepare(right_, &Shared::right, use_nulls && (join_.kind == JoinKind::left || join_.kind == JoinKind::full));
    // In a FULL JOIN this is 0 where there is no left row.
    const size_t marker = join_.kind == JoinKind::full && !shared_.empty()
                              ? append_columns(left_.plan, std::array{make_constant(1, TypeId::uint8)})[0]
                              : 0;
    left_size_ = left_.plan.schema.size();

    Relation pair = paired_names();
    if (!of_totals) bind_conditions(pair);
    pair.plan = of_totals ? add_join(std::move(left_.plan), std::move(right_.plan), {}) : make_join();
    if (!shared_.empty()) put_shared_first(pair, marker);
    return pair;
  }

 private:
  /// A column of USING, by its places among the names of each side.
  struct Shared {
    size_t left = 0;
    size_t right = 0;
    Type type;
  };

  size_t find_column(const Relation& side, const std::string& name, size_t offset) const {
    const auto found = std::ranges::find(side.columns, name, &SourceColumn::name);
    if (found != side.columns.end()) return found - side.columns.begin();
    throw scope_.locate({ErrorCode::unknown_identifier, "The {} side of the JOIN has no column {} for USING",
                         &side == &left_ ? "left" : "right", quoted_name(name)},
                        offset);
  }

  void share(const std::string& left_name, const std::string& right_name, size_t offset) {
    const size_t left = find_column(left_, left_name, offset);
    const size_t right = find_column(right_, right_name, offset);
    if (std::ranges::count(shared_, left, &Shared::left) > 0) {
      throw scope_.locate({ErrorCode::bad_arguments, "USING names {} twice", quoted_name(left_name)}, offset);
    }
    shared_.push_back({.left = left,
                       .right = right,
                       .type = common_type(std::array{left_.columns[left].type, right_.columns[right].type})});
  }

  void find_shared_columns() {
    for (const sql::ExprPtr& expr : join_.using_columns) {
      const auto* name = expr->as<sql::Identifier>();
      if (name == nullptr) {
        throw scope_.locate({ErrorCode::bad_arguments, "USING takes names of columns, not {}", sql::to_sql(*expr)},
                            expr->offset);
      }
      share(name->full_name(), expr->alias.empty() ? name->full_name() : expr->alias, expr->offset);
    }
    for (size_t i = 0; join_.natural && i < left_.columns.size(); ++i) {
      const SourceColumn& column = left_.columns[i];
      if (column.in_asterisk && std::ranges::count(right_.columns, column.name, &SourceColumn::name) > 0) {
        share(column.name, column.name, join_.offset);
      }
    }
  }

  /// Computes ALIAS columns, since they too must be missing where a row is, and converts what has to be.
  void prepare(Relation& side, size_t Shared::* place, bool nullable) const {
    QueryBinder binder(side, scope_);
    std::vector<ExpressionPtr> values;
    for (const SourceColumn& column : side.columns) {
      const auto shared = std::ranges::find(shared_, values.size(), place);
      Type type = shared != shared_.end() ? shared->type : column.type;
      if (nullable && can_be_null(type)) type = type.with_nullable();
      if (column.refusal && shared != shared_.end()) throw Error(*column.refusal);
      const ExpressionPtr value =
          column.refusal ? make_constant(Value::default_of(column.type), column.type) : binder.bind_column(column);
      values.push_back(make_conversion(value, type, Conversion::cast, scope_.bind));
    }
    const std::vector<size_t> positions = append_columns(side.plan, values);
    for (size_t i = 0; i < values.size(); ++i) {
      SourceColumn& column = side.columns[i];
      column.type = values[i]->type;
      column.position = positions[i];
      column.computed = nullptr;
      if (column.qualifiers.empty() && side.tables == 1) column.qualifiers = side.qualifiers;
    }
  }

  /// The names of both sides. One that the left side has too is shown with its table.
  [[nodiscard]] Relation paired_names() const {
    Relation pair{.columns = left_.columns, .qualifiers = left_.qualifiers, .tables = left_.tables + 1};
    std::ranges::copy(right_.qualifiers, std::back_inserter(pair.qualifiers));
    for (SourceColumn column : right_.columns) {
      column.position += left_size_;
      if (!column.qualifiers.empty() && std::ranges::count(left_.columns, column.name, &SourceColumn::name) > 0) {
        column.label = label_with_table(column);
      }
      pair.columns.push_back(std::move(column));
    }
    // From three tables on, the first one's are too.
    for (SourceColumn& column : pair.columns) {
      const bool is_shared = std::ranges::count(pair.columns, column.name, &SourceColumn::name) > 1;
      if (pair.tables > 2 && is_shared && !column.qualifiers.empty()) column.label = label_with_table(column);
    }
    return pair;
  }

  [[nodiscard]] std::vector<ExpressionPtr> both_sides(const Relation& pair, const Shared& shared) const {
    std::vector<ExpressionPtr> sides;
    for (const size_t index : {shared.left, left_.columns.size() + shared.right}) {
      if (pair.columns[index].refusal) throw Error(*pair.columns[index].refusal);
      sides.push_back(make_column(pair.columns[index].position, pair.columns[index].type, pair.columns[index].name));
    }
    return sides;
  }

  void bind_conditions(const Relation& pair) {
    for (const Shared& shared : shared_) {
      const bool is_nearest = strictness_ == Strictness::asof && &shared == &shared_.back();
      step_.conditions.push_back(
          make_call(is_nearest ? "greaterOrEquals" : "equals", both_sides(pair, shared), scope_.bind));
    }
    if (!join_.on) return;
    QueryBinder binder(pair, scope_);
    binder.declare_names(select_);
    binder.declare_aliases(join_.on);
    const ExpressionPtr on = binder.bind_row_expression(*join_.on, "JOIN ON");
    if (!on->type.is_integer() && !on->type.is_float() && on->type.id() != TypeId::nothing) {
      throw scope_.locate(
          {ErrorCode::invalid_join_on_expression, "The condition of a JOIN must be a number, not {}", on->type.name()},
          join_.on->offset);
    }
    step_.conditions = split_conjunction(on);
  }

  void take_nearest() {
    std::erase_if(step_.conditions, [&](const ExpressionPtr& condition) {
      const bool is_greater = condition->name.starts_with("greater");
      bool swapped = false;
      const auto values = is_greater || condition->name.starts_with("less")
                              ? split_by_side(*condition, left_size_, swapped)
                              : std::nullopt;
      if (!values) return false;
      if (step_.nearest) {
        throw scope_.locate({ErrorCode::invalid_join_on_expression, "An ASOF JOIN has one inequality, not several"},
                            join_.offset);
      }
      step_.nearest = {
          .values = *values, .above = is_greater == swapped, .or_equal = condition->name.ends_with("OrEquals")};
      unify(step_.nearest->values, scope_.bind);
      return true;
    });
    if (!step_.nearest) {
      throw scope_.locate({ErrorCode::invalid_join_on_expression, "An ASOF JOIN needs an inequality between its sides"},
                          join_.offset);
    }
  }

  /// The right-hand kinds that take one match are the left-hand ones, mirrored.
  Plan make_join() {
    const bool is_outer =
        (join_.kind == JoinKind::left || join_.kind == JoinKind::right || join_.kind == JoinKind::full) &&
        strictness_ != Strictness::semi;
    step_.keeps_unmatched_left = is_outer && join_.kind != JoinKind::right;
    step_.keeps_unmatched_right = is_outer && join_.kind != JoinKind::left;
    if (strictness_ == Strictness::any) {
      step_.matches = join_.kind == JoinKind::inner ? Matches::one_per_key : Matches::first;
    }
    if (strictness_ == Strictness::semi) step_.matches = Matches::first;
    if (strictness_ == Strictness::anti) step_.matches = Matches::none;
    if (strictness_ == Strictness::asof) {
      step_.matches = Matches::nearest;
      take_nearest();
    }
    const bool is_mirrored = join_.kind == JoinKind::right && step_.matches != Matches::all;
    Plan plan = add_join(std::move(left_.plan), std::move(right_.plan), std::move(step_));
    return is_mirrored ? mirrored(std::move(plan)) : std::move(plan);
  }

  /// A column of USING stands once, in front, with the value of whichever side has a row.
  void put_shared_first(Relation& pair, size_t marker) const {
    std::vector<ExpressionPtr> values;
    for (const Shared& shared : shared_) {
      const std::vector<ExpressionPtr> sides = both_sides(pair, shared);
      values.push_back(join_.kind == JoinKind::full
                           ? make_call("if", {make_column(marker, TypeId::uint8), sides[0], sides[1]}, scope_.bind)
                           : sides[join_.kind == JoinKind::right ? 1 : 0]);
    }
    const std::vector<size_t> positions = append_columns(pair.plan, values);
    std::vector<SourceColumn> front;
    for (size_t i = 0; i < shared_.size(); ++i) {
      const SourceColumn& left = left_.columns[shared_[i].left];
      for (SourceColumn& column : pair.columns) column.is_merged = column.is_merged || column.name == left.name;
      front.push_back({.name = left.name, .type = values[i]->type, .position = positions[i]});
    }
    pair.columns.insert(pair.columns.begin(), front.begin(), front.end());
  }

  Relation left_;
  Relation right_;
  const sql::Join& join_;
  const sql::Select& select_;
  const Scope& scope_;
  Strictness strictness_ = join_.strictness;
  std::vector<Shared> shared_;
  size_t left_size_ = 0;
  step::Join step_;
};

}  // namespace

Relation open_join(Relation left, const sql::Join& join, const sql::Select& select, const Scope& scope) {
  return JoinBinder(std::move(left), open_relation(join.table, scope), join, select, scope).bind(false);
}

Relation pair_totals(Relation left, Relation right, const sql::Join& join, const sql::Select& select,
                     const Scope& scope) {
  return JoinBinder(std::move(left), std::move(right), join, select, scope).bind(true);
}

}  // namespace stoa
