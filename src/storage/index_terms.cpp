#include "storage/index_terms.h"

#include <algorithm>

#include "stoa/base/checksum.h"
#include "stoa/columns/dictionary.h"
#include "stoa/functions/tokens.h"

namespace stoa {
namespace {

using IndexKind = SkipIndex::Kind;
using Terms = std::vector<uint64_t>;

/// With more values than this to look for, nearly every granule would seem to have one.
constexpr size_t most_alternatives = 1024;

uint64_t term_of(Int128 number) { return checksum({reinterpret_cast<const char*>(&number), sizeof(number)}); }

/// Calls `add` with the terms of any string that has `text` in it. A word at an open end may be a piece of a longer
/// one.
template <typename Add>
void for_each_term(const SkipIndex& index, std::string_view text, bool open_start, bool open_end, const Add& add) {
  if (index.kind == IndexKind::values) {
    if (!open_start && !open_end) add(checksum(text));
  } else if (index.kind == IndexKind::ngrams) {
    for (size_t at = 0; at + index.size <= text.size(); ++at) add(checksum(text.substr(at, index.size)));
  } else {
    for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
      for (end = begin; end < text.size() && is_token_byte(text[end]);) ++end;
      if (end > begin && (begin > 0 || !open_start) && (end < text.size() || !open_end))
        add(checksum(text.substr(begin, end - begin)));
    }
  }
}

/// Each value of `coded` once.
Vector distinct_entries(const Vector& coded) {
  Buffer<uint32_t> codes(coded.codes());
  std::ranges::sort(codes);
  codes.resize(std::unique(codes.begin(), codes.end()) - codes.begin());
  return Vector::coded(Vector(std::move(codes)), coded.shared_dictionary());
}

bool is_call(const Expression& expression, std::string_view name, size_t arguments) {
  return expression.kind == Expression::Kind::call && expression.name == name &&
         expression.arguments.size() == arguments;
}

bool accepts(const AcceptedRanges& accepted, const Value& value) {
  return std::ranges::any_of(accepted.ranges, [&](const ValueRange& range) {
    return (range.low.is_null() || range.low < value || (range.low_included && range.low == value)) &&
           (range.high.is_null() || value < range.high || (range.high_included && range.high == value));
  });
}

class Needs {
 public:
  Needs(const SkipIndex& index, const Expression& indexed)
      : index_(index),
        indexed_(indexed),
        element_(indexed.type.id() == TypeId::array ? indexed.type.element().bare() : indexed.type.bare()) {}

  [[nodiscard]] std::optional<NeededTerms> of(const Expression& condition) const {
    if (condition.kind != Expression::Kind::call) return std::nullopt;
    const ExpressionPtr* variable = only_variable_argument(condition);
    if (variable == nullptr) return std::nullopt;
    if (const AcceptedRanges* accepted = condition.function->accepted_ranges()) {
      if (auto needed = of_ranges(**variable, *accepted)) return needed;
    }
    if (condition.arguments.size() != 2) return std::nullopt;
    const bool comes_first = variable == condition.arguments.data();
    const Expression& constant = *condition.arguments[comes_first ? 1 : 0];
    if (constant.value.is_null()) return std::nullopt;
    if (!same_expression(**variable, indexed_)) {
      // A search that the empty string fails needs its key to be in the map.
      const bool fails_on_empty = comes_first && condition.name == "hasToken";
      return fails_on_empty ? of_element(**variable) : std::nullopt;
    }
    if (indexed_.type.id() == TypeId::array) return of_array_search(condition.name, constant, comes_first);
    return comes_first && element_.id() == TypeId::string ? of_text_search(condition.name, constant) : std::nullopt;
  }

 private:
  [[nodiscard]] Terms terms_in(std::string_view text, bool open_start, bool open_end) const {
    Terms terms;
    for_each_term(index_, text, open_start, open_end, [&](uint64_t term) { terms.push_back(term); });
    return terms;
  }

  /// Those of a value that equals the constant. None if it cannot be told by its bits.
  [[nodiscard]] Terms terms_of(const Value& value, const Type& type) const {
    const bool is_alike = type.bare() == element_ || (type.is_integer() && element_.is_integer());
    if (value.is_null() || !is_alike || type.is_float()) return {};
    return type.is_string() ? terms_in(value.text(), false, false) : Terms{term_of(value.as<Int128>())};
  }

  [[nodiscard]] std::optional<NeededTerms> of_points(const AcceptedRanges& accepted) const {
    if (accepted.ranges.size() > most_alternatives) return std::nullopt;
    NeededTerms needed;
    for (const ValueRange& range : accepted.ranges) {
      if (range.low.is_null() || range.low != range.high) return std::nullopt;
      needed.push_back(terms_of(range.low, element_));
    }
    return needed;
  }

  /// That `place`, if it is the place of a constant in the indexed array, is not 0.
  [[nodiscard]] std::optional<NeededTerms> of_place(const Expression& place) const {
    if (place.kind == Expression::Kind::call && place.arguments.size() == 1 && place.type.id() == TypeId::int64 &&
        place.name == "CAST") {
      return of_place(*place.arguments[0]);
    }
    if (!is_call(place, "indexOf", 2) || place.arguments[1]->kind != Expression::Kind::constant ||
        !same_expression(*place.arguments[0], indexed_))
      return std::nullopt;
    return NeededTerms{terms_of(place.arguments[1]->value, place.arguments[1]->type)};
  }

  /// That `value`, if it is a map's value at a key, is really in the map.
  [[nodiscard]] std::optional<NeededTerms> of_element(const Expression& value) const {
    return is_call(value, "arrayElement", 2) ? of_place(*value.arguments[1]) : std::nullopt;
  }

  [[nodiscard]] std::optional<NeededTerms> of_ranges(const Expression& variable, const AcceptedRanges& accepted) const {
    if (same_expression(variable, indexed_)) return of_points(accepted);
    // What is not in an array has the place 0 and the default value.
    if (!is_scalar(variable.type.physical()) || accepts(accepted, Value::default_of(variable.type.bare())))
      return std::nullopt;
    if (!is_call(variable, "arrayElement", 2)) return of_place(variable);
    return same_expression(*variable.arguments[0], indexed_) ? of_points(accepted) : of_element(variable);
  }

  [[nodiscard]] static NeededTerms combined(NeededTerms each, bool all) {
    if (!all) return each;
    Terms terms;
    for (const Terms& some : each) std::ranges::copy(some, std::back_inserter(terms));
    return {terms};
  }

  [[nodiscard]] std::optional<NeededTerms> of_array_search(std::string_view name, const Expression& constant,
                                                           bool comes_first) const {
    const bool all = (name == "hasAll" && comes_first) || name == "equals";
    if ((!all && name != "hasAny") || constant.type.id() != TypeId::array ||
        constant.value.list().size() > most_alternatives)
      return std::nullopt;
    NeededTerms each;
    for (const Value& value : constant.value.list()) each.push_back(terms_of(value, constant.type.element()));
    return combined(std::move(each), all);
  }

  [[nodiscard]] Terms terms_of_like(std::string_view pattern) const {
    Terms terms;
    std::string piece;
    bool open_start = false;
    const auto end_piece = [&](bool open_end) {
      std::ranges::copy(terms_in(std::exchange(piece, {}), std::exchange(open_start, true), open_end),
                        std::back_inserter(terms));
    };
    for (size_t at = 0; at < pattern.size(); ++at) {
      if (pattern[at] == '%' || pattern[at] == '_') {
        end_piece(true);
      } else {
        const bool escapes =
            pattern[at] == '\\' && at + 1 < pattern.size() && std::string_view("%_\\").contains(pattern[at + 1]);
        piece += pattern[escapes ? ++at : at];
      }
    }
    end_piece(false);
    return terms;
  }

  [[nodiscard]] std::optional<NeededTerms> of_text_search(std::string_view name, const Expression& constant) const {
    const bool is_list = constant.type.id() == TypeId::array;
    const Type& type = is_list ? constant.type.element() : constant.type;
    if (type.id() != TypeId::string || type.nullable()) return std::nullopt;
    const bool finds_words =
        name.starts_with("hasToken") ? !name.contains("Case") : name == "hasAllTokens" || name == "hasAnyTokens";
    NeededTerms each;
    for (const Value& value : is_list ? constant.value.list() : Value::List(1, constant.value)) {
      const std::string& text = value.text();
      if (finds_words) {
        add_words(text, each);
      } else if (name == "like") {
        each.push_back(terms_of_like(text));
      } else if (name == "startsWith" || name == "endsWith" || name == "multiSearchAny") {
        each.push_back(terms_in(text, name != "startsWith", name != "endsWith"));
      } else {
        return std::nullopt;
      }
    }
    return each.empty() ? std::nullopt : std::optional(combined(std::move(each), name == "hasAllTokens"));
  }

  void add_words(std::string_view text, NeededTerms& each) const {
    const bool open = index_.kind == IndexKind::values;
    for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
      end = std::ranges::find_if_not(text.substr(begin), is_token_byte) - text.begin();
      if (end > begin) each.push_back(terms_in(text.substr(begin, end - begin), open, open));
    }
  }

  const SkipIndex& index_;
  const Expression& indexed_;
  Type element_;
};

}  // namespace

void add_terms(const SkipIndex& index, const Vector& values, Buffer<uint64_t>& terms) {
  if (values.physical() == Physical::array) return add_terms(index, values.flatten().elements(), terms);
  const Vector flat = (values.is_coded() ? distinct_entries(values) : values).flatten();
  visit_scalar(flat.physical(), [&]<typename T>() {
    for (const T value : flat.values<T>()) {
      if constexpr (std::is_same_v<T, std::string_view>) {
        for_each_term(index, value, false, false, [&](uint64_t term) { terms.push_back(term); });
      } else if constexpr (std::is_integral_v<T>) {
        terms.push_back(term_of(static_cast<Int128>(value)));
      }
    }
  });
}

std::optional<NeededTerms> needed_terms(const SkipIndex& index, const Expression& indexed,
                                        const Expression& condition) {
  std::optional<NeededTerms> needed = Needs(index, indexed).of(condition);
  return needed && std::ranges::none_of(*needed, &Terms::empty) ? needed : std::nullopt;
}

}  // namespace stoa
