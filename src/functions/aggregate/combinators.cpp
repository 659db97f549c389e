#include "functions/aggregate/combinators.h"

#include <array>

#include "functions/aggregate/stored.h"
#include "functions/call.h"
#include "functions/vector_tools.h"
#include "stoa/columns/selection.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

/// Passes on to another function what a combinator does not change.
class Combinator : public AggregateFunction {
 public:
  explicit Combinator(AggregatePtr inner) : inner_(std::move(inner)) {}

  [[nodiscard]] Type result_type() const override { return inner_->result_type(); }
  [[nodiscard]] size_t state_size() const override { return inner_->state_size(); }
  [[nodiscard]] bool depends_on_order() const final { return inner_->depends_on_order(); }
  [[nodiscard]] Vector finish(States states, size_t count) const override { return inner_->finish(states, count); }
  void destroy(States states, size_t count) const noexcept final { inner_->destroy(states, count); }

  void merge(States into, std::span<const uint32_t> groups, States from) const override {
    inner_->merge(into, groups, from);
  }

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    inner_->add_all(state, arguments, rows);
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    inner_->add(states, groups, arguments);
  }

  [[nodiscard]] Vector save(States states, size_t count) const override { return inner_->save(states, count); }

  void merge_saved(States states, std::span<const uint32_t> groups,
                   std::span<const std::string_view> saved) const override {
    inner_->merge_saved(states, groups, saved);
  }

 protected:
  [[nodiscard]] const AggregateFunction& inner() const { return *inner_; }

 private:
  AggregatePtr inner_;
};

class SkipRows final : public Combinator {
 public:
  SkipRows(AggregatePtr inner, bool with_condition) : Combinator(std::move(inner)), with_condition_(with_condition) {}

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    const Selection kept = kept_rows(arguments, rows);
    if (kept.count() > 0) inner().add_all(state, filtered(arguments, kept), kept.count());
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Selection kept = kept_rows(arguments, groups.size());
    if (kept.count() == 0) return;
    Buffer<uint32_t> kept_groups;
    if (!kept.is_all()) {
      kept_groups.resize(kept.count());
      std::ranges::transform(kept.rows(), kept_groups.begin(), [&](uint32_t row) { return groups[row]; });
      groups = kept_groups;
    }
    inner().add(states, groups, filtered(arguments, kept));
  }

 private:
  [[nodiscard]] Selection kept_rows(Arguments arguments, size_t rows) const {
    Vector condition = with_condition_ ? decoded(arguments.back()) : constant_number<uint8_t>(1, rows);
    for (const Vector& argument : arguments) {
      if (argument.nulls() != nullptr) condition = add_nulls(condition, argument.null_marks());
    }
    return Selection::where(condition);
  }

  [[nodiscard]] std::vector<Vector> filtered(Arguments arguments, const Selection& kept) const {
    return map_vectors(arguments.first(arguments.size() - (with_condition_ ? 1 : 0)),
                       [&](const Vector& argument) { return argument.without_nulls().filter(kept); });
  }

  bool with_condition_;
};

class DefaultIfEmpty final : public Combinator {
 public:
  DefaultIfEmpty(AggregatePtr function, Type type)
      : Combinator(std::move(function)), type_(std::move(type)), seen_at_(inner().state_size()) {}

  [[nodiscard]] Type result_type() const override { return type_; }
  [[nodiscard]] size_t state_size() const override { return seen_at_ + sizeof(uint64_t); }

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    state[seen_at_] = 1;
    inner().add_all(state, arguments, rows);
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const States seen = seen_flags(states);
    for (const uint32_t group : groups) *seen[group] = 1;
    inner().add(states, groups, arguments);
  }

  void merge(States into, std::span<const uint32_t> groups, States from) const override {
    for (size_t i = 0; i < groups.size(); ++i) {
      if (from[i][seen_at_] != 0) into[groups[i]][seen_at_] = 1;
    }
    inner().merge(into, groups, from);
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    Buffer<uint8_t> empty(count);
    for (size_t i = 0; i < count; ++i) empty[i] = static_cast<uint8_t>(states[i][seen_at_] == 0);
    Vector results = inner().finish(states, count);
    if (std::ranges::find(empty, 1) == empty.end()) return results;
    if (type_.nullable()) return add_nulls(results, Vector(std::move(empty)));

    Buffer<uint32_t> sources(count);
    for (size_t i = 0; i < count; ++i) sources[i] = empty[i] != 0 ? count : i;
    return Vector::concat(std::array{results, Vector::constant(type_, Value::default_of(type_), 1)}).take(sources);
  }

  [[nodiscard]] Vector save(States states, size_t count) const override {
    const Vector saved = inner().save(states, count);
    return write_states(count, [&](size_t i, ByteWriter& out) {
      out.put(states[i][seen_at_]);
      if (states[i][seen_at_] != 0) out.put_bytes(saved.values<std::string_view>()[i]);
    });
  }

  void merge_saved(States states, std::span<const uint32_t> groups,
                   std::span<const std::string_view> saved) const override {
    Buffer<std::string_view> inner_states(saved.size(), {});
    read_states(saved, [&](size_t i, ByteReader& in) {
      if (!in.get<bool>()) return;
      states[groups[i]][seen_at_] = 1;
      inner_states[i] = in.get_bytes(in.remaining());
    });
    inner().merge_saved(states, groups, inner_states);
  }

 private:
  [[nodiscard]] States seen_flags(States states) const {
    return {.first = states.first + seen_at_, .stride = states.stride};
  }

  Type type_;
  size_t seen_at_;
};

class OverElements final : public Combinator {
 public:
  using Combinator::Combinator;

  void add_all(char* state, Arguments arguments, size_t /*rows*/) const override {
    const std::vector<Vector> elements = elements_of(map_vectors(arguments, &Vector::flatten));
    if (elements[0].size() > 0) inner().add_all(state, elements, elements[0].size());
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const std::vector<Vector> arrays = map_vectors(arguments, &Vector::flatten);
    const std::vector<Vector> elements = elements_of(arrays);
    Buffer<uint32_t> element_groups;
    for (size_t row = 0; row < groups.size(); ++row) element_groups.resize(arrays[0].offsets()[row + 1], groups[row]);
    if (!element_groups.empty()) inner().add(states, element_groups, elements);
  }

 private:
  static std::vector<Vector> elements_of(Arguments arrays) {
    for (const Vector& other : arrays.subspan(1)) {
      if (std::ranges::equal(other.offsets(), arrays[0].offsets())) continue;
      throw Error(ErrorCode::sizes_of_arrays_dont_match, "The arrays passed to an aggregate function differ in size");
    }
    return map_vectors(arrays, &Vector::elements);
  }
};

class WithArguments final : public Combinator {
 public:
  WithArguments(AggregatePtr inner, std::vector<ExpressionPtr> arguments)
      : Combinator(std::move(inner)), evaluator_(std::move(arguments)) {}

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    inner().add_all(state, evaluate(arguments, rows), rows);
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    inner().add(states, groups, evaluate(arguments, groups.size()));
  }

 private:
  [[nodiscard]] std::vector<Vector> evaluate(Arguments arguments, size_t rows) const {
    return evaluator_.evaluate({.columns = {arguments.begin(), arguments.end()}, .rows = rows}).columns;
  }

  Evaluator evaluator_;
};

class WithResult final : public Combinator {
 public:
  WithResult(AggregatePtr inner, Type type, std::function<Vector(const Vector&)> change)
      : Combinator(std::move(inner)), type_(std::move(type)), change_(std::move(change)) {}

  [[nodiscard]] Type result_type() const override { return type_; }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    return change_(inner().finish(states, count));
  }

 private:
  Type type_;
  std::function<Vector(const Vector&)> change_;
};

class GivingStates final : public Combinator {
 public:
  GivingStates(AggregatePtr inner, Type type) : Combinator(std::move(inner)), type_(std::move(type)) {}

  [[nodiscard]] Type result_type() const override { return type_; }
  [[nodiscard]] Vector finish(States states, size_t count) const override { return inner().save(states, count); }

 private:
  Type type_;
};

class TakingStates final : public Combinator {
 public:
  TakingStates(AggregatePtr inner, Type type) : Combinator(std::move(inner)), type_(std::move(type)) {}

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    add({.first = state}, Buffer<uint32_t>(rows, 0), arguments);
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Vector saved = arguments[0].flatten();
    try {
      inner().merge_saved(states, groups, saved.values<std::string_view>());
    } catch (const Error& error) {
      throw error.at(fmt::format("A value of type {}", type_.name()));
    }
  }

 private:
  Type type_;
};

}  // namespace

AggregatePtr giving_states(AggregatePtr inner, Type type) {
  return std::make_shared<GivingStates>(std::move(inner), std::move(type));
}

AggregatePtr taking_states(AggregatePtr inner, Type type) {
  return std::make_shared<TakingStates>(std::move(inner), std::move(type));
}

AggregatePtr over_elements(AggregatePtr inner) { return std::make_shared<OverElements>(std::move(inner)); }

AggregatePtr with_arguments(AggregatePtr inner, std::vector<ExpressionPtr> arguments) {
  return std::make_shared<WithArguments>(std::move(inner), std::move(arguments));
}

AggregatePtr with_result(AggregatePtr inner, Type type, std::function<Vector(const Vector&)> change) {
  return std::make_shared<WithResult>(std::move(inner), std::move(type), std::move(change));
}

AggregatePtr with_result(AggregatePtr inner, const ExpressionPtr& result) {
  return with_result(std::move(inner), result->type, [result](const Vector& results) {
    return Evaluator({result}).evaluate({.columns = {results}, .rows = results.size()}).columns[0].flatten();
  });
}

AggregatePtr skip_rows(AggregatePtr inner, bool with_condition) {
  return std::make_shared<SkipRows>(std::move(inner), with_condition);
}

AggregatePtr default_if_empty(AggregatePtr inner, Type type) {
  return std::make_shared<DefaultIfEmpty>(std::move(inner), std::move(type));
}

}  // namespace stoa
