// The dictGet family. A call becomes the lookup of a row and a fetch from that row, so that calls on the same key
// share one lookup.

#include <algorithm>
#include <array>
#include <numeric>

#include "functions/call.h"
#include "stoa/base/text.h"
#include "stoa/columns/builder.h"
#include "stoa/functions/lookup_table.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

/// A call whose first argument names a dictionary.
class Lookup {
 public:
  explicit Lookup(Call& call) : call_(call) {
    call.expect_count(2, 5);
    LookupTables* tables = call.context().lookup_tables;
    if (tables == nullptr) {
      throw Error(ErrorCode::not_implemented, "{} cannot be used here", call.name());
    }
    table_ = tables->lookup_table(call.constant_string(0));
  }

  [[nodiscard]] const LookupTablePtr& table() const { return table_; }
  [[nodiscard]] const LookupShape& shape() const { return table_->shape(); }

  /// The arguments that a key takes: one, and one more for a point in a range.
  [[nodiscard]] size_t key_arguments() const { return shape().has_range ? 2 : 1; }

  /// A call of `kernel`. It carries the dictionary's identity, as a name can mean two dictionaries in one query.
  [[nodiscard]] ExpressionPtr step(std::string_view name, std::vector<ExpressionPtr> arguments, Kernel kernel,
                                   NullHandling nulls = NullHandling::propagate) const {
    kernel.input_count = arguments.size();
    kernel.keeps_low_cardinality = false;
    arguments.push_back(make_constant(std::bit_cast<uintptr_t>(table_.get()), TypeId::uint64));
    return call_.sibling(name, std::move(arguments), nulls).bind([&](Call&) -> Binding { return std::move(kernel); });
  }

  /// The row for the key in argument `index`. NULL for a NULL key, unless the dictionary's own keys may be NULL.
  [[nodiscard]] ExpressionPtr row(size_t index) const {
    std::vector<ExpressionPtr> keys = key_members(index);
    if (shape().has_range) keys.push_back(call_.argument(index + 1));
    const bool finds_null = std::ranges::any_of(std::span(shape().columns).first(shape().key_count),
                                                [](const Field& key) { return key.type.nullable(); });
    for (size_t i = 0; i < keys.size(); ++i) {
      const Type& type = shape().columns[i].type;
      keys[i] =
          finds_null ? make_conversion(keys[i], type, Conversion::store, call_.context()) : converted(keys[i], type);
    }
    const auto run = [table = table_](Arguments arguments, size_t) { return Vector(table->find(arguments)); };
    return step("dictRow", std::move(keys), {.type = TypeId::uint32, .run = run},
                finds_null ? NullHandling::by_kernel : NullHandling::propagate);
  }

  /// Refuses a value that does not fit, as it would wrap around to another key.
  [[nodiscard]] ExpressionPtr converted(const ExpressionPtr& key, const Type& type) const {
    const Type wanted = key->type.nullable() && is_scalar(type.physical()) ? type.with_nullable() : type.bare();
    return make_conversion(key, wanted, Conversion::store, call_.context());
  }

  [[nodiscard]] ExpressionPtr is_found(const ExpressionPtr& row) const {
    return call_.call("less", {row, make_constant(table_->size(), TypeId::uint32)});
  }

  [[nodiscard]] ExpressionPtr fetch(const ExpressionPtr& row, const std::string& attribute) const {
    const Schema& columns = shape().columns;
    const auto found = std::ranges::find(columns, attribute, &Field::name);
    if (found == columns.end()) {
      std::vector<std::string> names;
      for (const Field& column : columns) names.push_back(column.name);
      throw Error(ErrorCode::bad_arguments, "Dictionary {} has no attribute {}", call_.constant_string(0),
                  stoa::quoted_text(attribute))
          .with_hint(suggestion(attribute, names));
    }
    const auto run = [values = table_->column(static_cast<size_t>(found - columns.begin()))](
                         Arguments arguments, size_t) { return values.take(arguments[0].values<uint32_t>()); };
    // An array cannot be NULL, so a NULL key finds the default.
    const bool hides_null = row->type.nullable() && !is_scalar(found->type.physical());
    const ExpressionPtr place =
        hides_null ? call_.call("ifNull", {row, make_constant(table_->size(), TypeId::uint32)}) : row;
    // The filler under a NULL is no row.
    return step("dictGet:" + attribute, {place}, {.type = found->type, .run = run, .can_fail = place->type.nullable()});
  }

  /// The members of a tuple, or else the argument itself. There must be `count`.
  [[nodiscard]] std::vector<ExpressionPtr> members(size_t index, size_t count) const {
    const ExpressionPtr& whole = call_.argument(index);
    call_.expect(index, whole->type.id() == TypeId::tuple && whole->type.children().size() == count,
                 fmt::format("a tuple of {}", count));
    if (whole->kind == Expression::Kind::call && whole->name == "tuple") return whole->arguments;
    std::vector<ExpressionPtr> result;
    for (size_t i = 1; i <= count; ++i) {
      result.push_back(call_.call("tupleElement", {whole, make_constant(i, TypeId::uint64)}));
    }
    return result;
  }

 private:
  [[nodiscard]] std::vector<ExpressionPtr> key_members(size_t index) const {
    if (shape().key_count == 1 && call_.type(index).id() != TypeId::tuple) return {call_.argument(index)};
    return members(index, shape().key_count);
  }

  Call& call_;
  LookupTablePtr table_;
};

/// What a missing key gives.
enum class Missing : uint8_t { declared, given, null };

/// `value` with `fallback` for the rows that are not `found`.
ExpressionPtr or_else(Call& call, const ExpressionPtr& found, const ExpressionPtr& value,
                      const ExpressionPtr& fallback) {
  const Type type = fallback->type.nullable() ? value->type.with_nullable() : value->type;
  const ExpressionPtr other = make_conversion(fallback, type, Conversion::store, call.context());
  return call.cast(call.call("if", {call.call("not", {found}), other, value}), type);
}

/// `required` is the type in the function's name, if it has one.
Binder get_attributes(Missing missing, std::optional<TypeId> required = std::nullopt) {
  return [=](Call& call) -> Binding {
    const Lookup lookup(call);
    const size_t fallback_at = 2 + lookup.key_arguments();
    call.expect_count(fallback_at + (missing == Missing::given ? 1 : 0));
    const bool several = call.type(1).id() == TypeId::tuple;
    std::vector<std::string> names;
    for (const ExpressionPtr& name :
         several ? lookup.members(1, call.type(1).children().size()) : std::vector{call.argument(1)}) {
      call.expect(1, name->type.is_string() && !name->value.is_null(), "a constant string or a tuple of them");
      names.push_back(name->value.text());
    }
    std::vector<ExpressionPtr> fallbacks(names.size(), make_constant({}, Type().with_nullable()));
    if (missing == Missing::given) {
      fallbacks = several ? lookup.members(fallback_at, names.size()) : std::vector{call.argument(fallback_at)};
    }

    const ExpressionPtr row = lookup.row(2);
    std::vector<ExpressionPtr> values;
    std::vector<Type> types;
    for (size_t i = 0; i < names.size(); ++i) {
      const ExpressionPtr value = lookup.fetch(row, names[i]);
      if (required && (value->type.id() != *required || value->type.nullable() != row->type.nullable())) {
        throw Error(ErrorCode::type_mismatch, "{} cannot read {}, which is of type {}", call.name(),
                    stoa::quoted_text(names[i]), value->type.name());
      }
      values.push_back(missing == Missing::declared ? value : or_else(call, lookup.is_found(row), value, fallbacks[i]));
      types.push_back(values.back()->type);
    }
    if (!several) return values.front();
    return call.cast(call.call("tuple", std::move(values)), Type::tuple(std::move(types), std::move(names)));
  };
}

Binding has_key(Call& call) {
  const Lookup lookup(call);
  call.expect_count(1 + lookup.key_arguments());
  return lookup.is_found(lookup.row(1));
}

/// The rows of a dictionary as a forest.
class Hierarchy {
 public:
  explicit Hierarchy(const Lookup& lookup) : table_(lookup.table()) {
    const LookupShape& shape = lookup.shape();
    if (!shape.parent || shape.key_count != 1 || shape.has_range || shape.columns[0].type != TypeId::uint64 ||
        shape.columns[*shape.parent].type.bare() != TypeId::uint64) {
      throw Error(ErrorCode::unsupported_method,
                  "The dictionary needs a UInt64 key and a HIERARCHICAL UInt64 attribute");
    }
    parents_ = table_->column(*shape.parent);
    parent_rows_ = table_->find(std::array{parents_.without_nulls()});
    for (uint32_t row = 0; row < table_->size(); ++row) {
      if (!parents_.is_null(row)) children_.push_back({parents_.values<uint64_t>()[row], key(row)});
    }
    std::ranges::sort(children_);
  }

  /// Appends the key of `row`, and those of its ancestors.
  void add_ancestors(uint32_t row, Buffer<uint64_t>& keys) const {
    const size_t first = keys.size();
    const uint64_t root_mark = parents_.is_null(table_->size()) ? 0 : parents_.values<uint64_t>().back();
    const auto is_new = [&](uint64_t key) { return std::find(keys.begin() + first, keys.end(), key) == keys.end(); };
    if (row != table_->size()) keys.push_back(key(row));
    for (; row != table_->size() && !parents_.is_null(row) && keys.size() - first < max_depth;
         row = parent_rows_[row]) {
      const uint64_t parent = parents_.values<uint64_t>()[row];
      if (parent == root_mark || !is_new(parent)) break;
      keys.push_back(parent);
    }
  }

  /// Appends the descendants of `root` that are `level` steps below it; all of them for 0.
  void add_descendants(uint64_t root, uint64_t level, Buffer<uint64_t>& keys) const {
    std::vector<uint64_t> generation{root};
    for (uint64_t depth = 1; !generation.empty() && (level == 0 || depth <= level); ++depth) {
      for (const uint64_t parent : std::exchange(generation, {})) {
        for (const Edge& edge : std::ranges::equal_range(children_, parent, {}, &Edge::parent)) {
          // Each key has one parent, so a cycle can only lead back to the root.
          if (edge.child != root) generation.push_back(edge.child);
        }
      }
      if (level == 0 || depth == level) keys.append(generation);
    }
  }

 private:
  static constexpr size_t max_depth = 1000;

  struct Edge {
    uint64_t parent;
    uint64_t child;

    auto operator<=>(const Edge&) const = default;
  };

  [[nodiscard]] uint64_t key(uint32_t row) const { return table_->column(0).values<uint64_t>()[row]; }

  LookupTablePtr table_;
  Vector parents_;
  Buffer<uint32_t> parent_rows_;
  Buffer<Edge> children_;
};

/// A kernel that makes an array of keys for each value of its argument, by `add(hierarchy, value, keys)`.
template <typename T, typename Add>
Kernel key_lists(const Lookup& lookup, Add add) {
  const auto run = [hierarchy = std::make_shared<const Hierarchy>(lookup), add](Arguments arguments, size_t) {
    Buffer<uint32_t> offsets(1, 0);
    Buffer<uint64_t> keys;
    for (const T value : arguments[0].values<T>()) {
      add(*hierarchy, value, keys);
      offsets.push_back(array_offset(keys.size()));
    }
    return Vector::array(std::move(offsets), Vector(std::move(keys)));
  };
  return {.type = Type::array(TypeId::uint64), .run = run};
}

Binding ancestors(Call& call) {
  call.expect_count(2);
  const Lookup lookup(call);
  return lookup.step(call.name(), {lookup.row(1)}, key_lists<uint32_t>(lookup, std::mem_fn(&Hierarchy::add_ancestors)));
}

Binding is_in(Call& call) {
  call.expect_count(3);
  const Lookup lookup(call);
  const auto run = [hierarchy = std::make_shared<const Hierarchy>(lookup)](Arguments arguments, size_t rows) {
    const Vector children = arguments[0].flatten();
    const Vector wanted = arguments[1].flatten();
    Buffer<uint8_t> result(rows);
    Buffer<uint64_t> keys;
    for (size_t i = 0; i < rows; ++i) {
      keys.clear();
      hierarchy->add_ancestors(children.values<uint32_t>()[i], keys);
      result[i] = std::ranges::find(keys, wanted.values<uint64_t>()[i]) != keys.end() ? 1 : 0;
    }
    return Vector(std::move(result));
  };
  return lookup.step(call.name(), {lookup.row(1), lookup.converted(call.argument(2), TypeId::uint64)},
                     {.type = TypeId::uint8, .run = run, .can_fail = true});
}

Binding descendants(Call& call) {
  const bool only_children = call.name() == "dictGetChildren";
  call.expect_count(2, only_children ? 2 : 3);
  const Lookup lookup(call);
  const int64_t level = call.size() == 3 ? call.constant_integer(2) : static_cast<int64_t>(only_children);
  if (level < 0) call.reject(2, "a level of 0 or more");
  const auto add = [level](const Hierarchy& hierarchy, uint64_t key, Buffer<uint64_t>& keys) {
    hierarchy.add_descendants(key, static_cast<uint64_t>(level), keys);
  };
  return lookup.step(fmt::format("dictGetDescendants:{}", level), {lookup.converted(call.argument(1), TypeId::uint64)},
                     key_lists<uint64_t>(lookup, add));
}

}  // namespace

void register_dictionaries(FunctionRegistry& registry) {
  // These have no example, as one could not run without a dictionary.
  const auto add = [&](std::string name, std::string doc, Binder binder) {
    registry.add({.name = std::move(name),
                  .doc = std::move(doc),
                  .nulls = NullHandling::by_kernel,
                  .kernel = std::move(binder)});
  };
  add("dictGet",
      "(`dictionary`, `attribute`, `key`[, `point`]): the key's attribute, or its declared default. A tuple of "
      "attributes gives a tuple.",
      get_attributes(Missing::declared));
  add("dictGetOrDefault", "As dictGet, with a last argument for a missing key.", get_attributes(Missing::given));
  add("dictGetOrNull", "As dictGet, with NULL for a missing key.", get_attributes(Missing::null));
  for (const TypeId type : {TypeId::uint8, TypeId::uint16, TypeId::uint32, TypeId::uint64, TypeId::int8, TypeId::int16,
                            TypeId::int32, TypeId::int64, TypeId::float32, TypeId::float64, TypeId::date,
                            TypeId::datetime, TypeId::uuid, TypeId::ipv4, TypeId::ipv6, TypeId::string}) {
    const std::string name = Type(type).name();
    add("dictGet" + name, "dictGet for an attribute of type " + name + ".", get_attributes(Missing::declared, type));
    add("dictGet" + name + "OrDefault", "dictGetOrDefault for an attribute of type " + name + ".",
        get_attributes(Missing::given, type));
  }
  add("dictHas", "(`dictionary`, `key`[, `point`]): 1 if the dictionary has the key, else 0.", has_key);
  add("dictGetHierarchy", "(`dictionary`, `key`): the key and its ancestors.", ancestors);
  add("dictIsIn", "(`dictionary`, `key`, `ancestor`): 1 if `ancestor` is the key or one of its ancestors.", is_in);
  add("dictGetChildren", "(`dictionary`, `key`): the keys whose parent it is.", descendants);
  add("dictGetDescendants",
      "(`dictionary`, `key`[, `level`]): the keys below it, or those exactly `level` steps below.", descendants);
}

}  // namespace stoa
