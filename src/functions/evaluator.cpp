#include "stoa/functions/evaluator.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "functions/entry_table.h"
#include "functions/vector_tools.h"
#include "stoa/columns/selection.h"

namespace stoa {
namespace {

using Kind = Expression::Kind;

/// One distinct subexpression.
struct Node {
  ExpressionPtr expression;

  /// Where a Frame keeps its value.
  size_t slot = 0;
  size_t uses = 0;
  std::vector<Node*> inputs;

  /// A constant's value.
  Vector constant;

  /// The column that alone decides the value, if there is one.
  Node* sole_column = nullptr;

  /// For a condition with accepted ranges, the input that they are about.
  std::optional<size_t> ranged_input;

  // What computing it one function at a time does with a coded `sole_column`.
  bool passes_codes = false;
  bool compares_codes = false;
  bool reads_entries = false;

  PerDictionary<CodeSet> code_sets;
  PerDictionary<EntryTable> tables;

  [[nodiscard]] const BoundFunction& function() const { return *expression->function; }
  [[nodiscard]] bool has_exact_ranges() const { return ranged_input && function().accepted_ranges()->exact; }
};

/// Finding a range takes two binary searches, each worth reading about this many entries in order.
constexpr size_t entries_per_search = 200;

bool worth_searching(const Node& node, const Dictionary& dictionary) {
  constexpr size_t few = 8;
  const size_t ranges = node.function().accepted_ranges()->ranges.size();
  // Ranges say nothing of NaN.
  return dictionary.sorted() && !is_float(dictionary.traits().physical) &&
         (ranges <= few || ranges * 2 * entries_per_search <= dictionary.size());
}

/// Computes nodes for some rows: those of a batch, those of a parent that a branch needs, or entries of a dictionary.
class Frame {
 public:
  Frame(size_t slots, const Batch& input) : values_(slots), rows_(input.rows), input_(&input) {}

  Frame(Frame& parent, const Selection& selection)
      : values_(parent.values_.size()), rows_(selection.count()), parent_(&parent), selection_(&selection) {}

  Frame(size_t slots, const Node& column, const Vector& entries) : values_(slots), rows_(entries.size()) {
    values_[column.slot] = entries;
  }

  Vector get(Node& node) {
    if (node.expression->kind == Kind::constant) return node.constant.repeat(0, rows_);
    if (node.slot >= values_.size()) return compute(node);
    if (!values_[node.slot]) values_[node.slot] = is_known(node) ? known_value(node) : compute(node);
    return *values_[node.slot];
  }

 private:
  [[nodiscard]] bool is_known(const Node& node) const {
    return node.expression->kind == Kind::column || values_[node.slot] ||
           (parent_ != nullptr && parent_->is_known(node));
  }

  Vector known_value(Node& node) {
    return parent_ != nullptr ? parent_->get(node).filter(*selection_) : input_->columns.at(node.expression->column);
  }

  Vector compute(Node& node) {
    if (std::optional<Vector> result = through_table(node)) return std::move(*result);
    std::vector<Vector> arguments = get_inputs(node);
    if (node.has_exact_ranges()) {
      const Vector& tested = arguments[*node.ranged_input];
      if (tested.is_coded() && worth_searching(node, tested.dictionary())) return compare_codes(node, tested);
    }
    if (!node.function().takes_codes()) {
      for (size_t i = 0; i < arguments.size(); ++i) decode_once(*node.inputs[i], arguments[i]);
    }
    return node.function().execute(arguments, rows_);
  }

  /// Lets all functions that read the entries of one coded input share the cost.
  void decode_once(const Node& input, Vector& argument) {
    if (!argument.is_coded() || input.uses < 2) return;
    const auto [place, is_new] = decoded_.try_emplace(&input);
    if (is_new) place->second = argument.flatten();
    argument = place->second;
  }

  static Vector compare_codes(Node& node, const Vector& coded) {
    const auto search = [&] {
      const Dictionary& dictionary = coded.dictionary();
      return std::make_shared<CodeSet>(find_codes(dictionary, *node.function().accepted_ranges()), dictionary.size());
    };
    return node.code_sets.get(coded, search)->contains(coded);
  }

  std::optional<Vector> through_table(Node& node) {
    const Type& type = node.expression->type;
    if (node.sole_column == nullptr || rows_ == 0 || !is_scalar(type.physical())) return std::nullopt;
    if (!node.reads_entries && !node.compares_codes) return std::nullopt;
    const Vector column = get(*node.sole_column);
    if (!column.is_coded()) return std::nullopt;
    const Dictionary& dictionary = column.dictionary();
    if (!node.reads_entries && (node.has_exact_ranges() ? worth_searching(node, dictionary) : dictionary.sorted())) {
      return std::nullopt;
    }
    const auto table = node.tables.get(column, [&] { return make_table(node, dictionary); });
    const auto for_entries = [&](const Vector& entries) {
      return Frame(values_.size(), *node.sole_column, entries).get(node);
    };
    if (!table || !table->fill(dictionary, for_entries)) return std::nullopt;
    return table->look_up(column);
  }

  /// Null if looking up the entries of each row is cheaper.
  [[nodiscard]] std::shared_ptr<EntryTable> make_table(const Node& node, const Dictionary& dictionary) const {
    std::vector<CodeRange> wanted = {{.begin = 0, .end = static_cast<uint32_t>(dictionary.size())}};
    if (node.ranged_input && node.inputs[*node.ranged_input] == node.sole_column && worth_searching(node, dictionary)) {
      wanted = find_codes(dictionary, *node.function().accepted_ranges());
    }
    size_t entries = 0;
    for (const CodeRange range : wanted) entries += range.end - range.begin;
    // Reading one part in n of the entries pays off for n times fewer rows.
    if (!dictionary.worth_reading_whole(rows_ * dictionary.size() / std::max<size_t>(entries, 1))) return nullptr;
    return std::make_shared<EntryTable>(node.sole_column->expression->type, node.expression->type, dictionary, wanted);
  }

  std::vector<Vector> get_inputs(Node& node) {
    const LogicalRole role = node.function().logical_role();
    const bool may_skip =
        role == LogicalRole::conjunction || role == LogicalRole::disjunction || node.function().is_conditional();
    if (may_skip && std::any_of(node.inputs.begin() + 1, node.inputs.end(),
                                [](const Node* input) { return input->expression->can_fail; })) {
      return get_inputs_lazily(node);
    }
    std::vector<Vector> arguments;
    arguments.reserve(node.inputs.size());
    for (Node* input : node.inputs) arguments.push_back(get(*input));
    return arguments;
  }

  /// An input that can fail sees only the rows whose result the inputs before it have left open.
  std::vector<Vector> get_inputs_lazily(Node& node) {
    const bool is_conjunction = node.function().logical_role() == LogicalRole::conjunction;
    std::vector<Vector> arguments;
    Selection open = Selection::all(rows_);
    for (size_t i = 0; i + 1 < node.inputs.size(); ++i) {
      arguments.push_back(get_where(*node.inputs[i], open));
      const Vector condition = arguments.back().filter(open);
      if (is_conjunction) {
        open.narrow(Selection::where(either_mark(truth_of(condition), condition.null_marks())));
        continue;
      }
      const Selection holds = Selection::where(condition);
      if (node.function().is_conditional()) {
        Selection chosen = Selection::all(rows_);
        chosen.narrow(open);
        chosen.narrow(holds);
        arguments.push_back(get_where(*node.inputs[++i], chosen));
      }
      open.narrow(holds.inverted());
    }
    arguments.push_back(get_where(*node.inputs.back(), open));
    return arguments;
  }

  /// All rows, of which only the `needed` ones are sure to be right.
  Vector get_where(Node& node, const Selection& needed) {
    if (!node.expression->can_fail || (needed.is_all() && rows_ > 0)) return get(node);
    const Vector chosen =
        needed.count() == 0 ? Vector::constant(node.expression->type, {}, 0) : Frame(*this, needed).get(node);
    return expand(chosen, needed, node.expression->type);
  }

  std::vector<std::optional<Vector>> values_;
  std::unordered_map<const Node*, Vector> decoded_;
  size_t rows_;
  const Batch* input_ = nullptr;
  Frame* parent_ = nullptr;
  const Selection* selection_ = nullptr;
};

/// Works out how a call, whose inputs are studied already, depends on a single column.
void study_call(Node& node) {
  const BoundFunction& function = node.function();
  const ExpressionPtr* variable = only_variable_argument(*node.expression);
  if (variable != nullptr && function.accepted_ranges() != nullptr) {
    node.ranged_input = variable - node.expression->arguments.data();
  }
  bool has_sole_column = node.expression->is_deterministic;
  bool gets_codes = false;
  for (const Node* input : node.inputs) {
    if (input->expression->kind == Kind::constant) continue;
    has_sole_column &=
        input->sole_column != nullptr && (node.sole_column == nullptr || node.sole_column == input->sole_column);
    node.sole_column = input->sole_column;
    gets_codes |= input->passes_codes;
    node.compares_codes |= input->compares_codes;
    node.reads_entries |= input->reads_entries;
  }
  if (!has_sole_column) node.sole_column = nullptr;
  if (!gets_codes) return;
  if (node.has_exact_ranges()) {
    node.compares_codes = true;
  } else if (!function.takes_codes() || function.is_conditional()) {
    node.reads_entries = true;
  } else {
    const LogicalRole role = function.logical_role();
    node.passes_codes = role != LogicalRole::is_null && role != LogicalRole::is_not_null;
  }
}

}  // namespace

class Evaluator::Program {
 public:
  explicit Program(std::vector<ExpressionPtr> expressions) : expressions_(std::move(expressions)) {
    for (const ExpressionPtr& expression : expressions_) outputs_.push_back(add(expression));
    // Other values are dropped as soon as they are used, so that their memory is reused while it is in the cache.
    for (Node& node : nodes_) {
      const Kind kind = node.expression->kind;
      node.slot = kind == Kind::column || (kind == Kind::call && node.uses > 1) ? slots_++ : SIZE_MAX;
    }
  }

  [[nodiscard]] Batch evaluate(const Batch& input) const {
    Frame frame(slots_, input);
    Batch result{.rows = input.rows};
    result.columns.reserve(outputs_.size());
    for (Node* output : outputs_) result.columns.push_back(frame.get(*output));
    return result;
  }

 private:
  Node* add(const ExpressionPtr& expression) {
    Node* node = find(*expression);
    if (node == nullptr) node = create(expression);
    ++node->uses;
    return node;
  }

  [[nodiscard]] Node* find(const Expression& expression) const {
    for (auto [match, end] = by_hash_.equal_range(expression.hash); match != end; ++match) {
      if (same_expression(*match->second->expression, expression)) return match->second;
    }
    return nullptr;
  }

  Node* create(const ExpressionPtr& expression) {
    Node& node = nodes_.emplace_back();
    node.expression = expression;
    by_hash_.emplace(expression->hash, &node);
    if (expression->kind == Kind::constant) {
      node.constant = Vector::constant(expression->type, expression->value, 1);
    } else if (expression->kind == Kind::column) {
      node.sole_column = &node;
      node.passes_codes = true;
    } else {
      const size_t inputs = std::min(expression->arguments.size(), node.function().input_count());
      for (size_t i = 0; i < inputs; ++i) node.inputs.push_back(add(expression->arguments[i]));
      study_call(node);
    }
    return &node;
  }

  std::vector<ExpressionPtr> expressions_;
  std::deque<Node> nodes_;
  std::unordered_multimap<uint64_t, Node*> by_hash_;
  std::vector<Node*> outputs_;
  size_t slots_ = 0;
};

Evaluator::Evaluator(std::vector<ExpressionPtr> expressions)
    : program_(std::make_unique<Program>(std::move(expressions))) {}
Evaluator::Evaluator(Evaluator&&) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&&) noexcept = default;
Evaluator::~Evaluator() = default;

Batch Evaluator::evaluate(const Batch& input) const { return program_->evaluate(input); }

}  // namespace stoa
