#include "stoa/storage/scan.h"

#include <boost/container/small_vector.hpp>
#include <deque>

#include "stoa/base/scope_exit.h"
#include "stoa/columns/sort_bound.h"
#include "stoa/functions/evaluator.h"
#include "storage/scan_plan.h"

namespace stoa {
namespace {

/// The first morsels are half as long, for a LIMIT that they may satisfy.
constexpr size_t morsel_rows = 8 * batch_rows;
constexpr size_t short_morsel_pieces = 128;
/// Neighbouring pieces of nothing but narrow numbers are read as one batch, of up to this many bytes.
constexpr size_t joined_piece_bytes = 64 << 10;

/// One test that rows must pass: a condition of the request, or its bound.
struct RowTest {
  enum class Cost : uint8_t {
    on_numbers,  ///< Or on the codes of strings.
    on_strings,
    can_fail,  ///< Goes last, so as to see no row that another test would have removed.
  };

  std::optional<size_t> condition;
  std::optional<Evaluator> evaluator;
  std::vector<size_t> columns;
  Cost cost = Cost::on_numbers;

  /// Its place among those of the report.
  std::optional<size_t> filter;

  std::atomic<uint64_t> rows_tested = 0;
  std::atomic<uint64_t> rows_passed = 0;

  /// Those that no other test of its filter had seen.
  std::atomic<uint64_t> rows_tested_first = 0;

  /// A test that has not run yet counts as selective, so that it gets its turn.
  [[nodiscard]] double pass_rate() const {
    return static_cast<double>(rows_passed.load(std::memory_order_relaxed)) /
           static_cast<double>(rows_tested.load(std::memory_order_relaxed) + 1);
  }
};

RowTest::Cost cost_of(const Expression& condition, std::span<const size_t> columns, const PartLayout& layout) {
  if (condition.can_fail) return RowTest::Cost::can_fail;
  if (std::ranges::all_of(columns, [&](size_t column) { return is_number(layout.columns[column].type.physical()); })) {
    return RowTest::Cost::on_numbers;
  }
  const ExpressionPtr* variable =
      condition.kind == Expression::Kind::call ? only_variable_argument(condition) : nullptr;
  const AcceptedRanges* ranges = variable == nullptr ? nullptr : condition.function->accepted_ranges();
  const bool on_codes = ranges != nullptr && ranges->exact && (*variable)->kind == Expression::Kind::column;
  return on_codes ? RowTest::Cost::on_numbers : RowTest::Cost::on_strings;
}

/// The rows of a piece that are still in the running, with the columns read so far.
class Survivors {
 public:
  Survivors(const ScanPiece& piece, size_t layout_columns)
      : piece_(piece),
        batch_{.columns = std::vector<Vector>(layout_columns), .rows = piece.rows},
        selection_(piece.group->live_rows(piece.begin, piece.rows)) {
    if (selection_) batch_.rows = selection_->count();
  }

  /// Has the columns of the layout, of which those not read are empty.
  [[nodiscard]] const Batch& batch() const { return batch_; }
  [[nodiscard]] size_t bytes_read() const { return bytes_read_; }

  const Vector& read(size_t column) {
    Vector& values = batch_.columns[column];
    if (values.size() > 0) return values;
    values = piece_.group->column(column).read(piece_.begin, piece_.rows, selection_ ? &*selection_ : nullptr);
    bytes_read_ += values.size() * byte_width(is_scalar(values.physical()) ? values.physical() : Physical::string);
    return values;
  }

  /// Keeps the rows in `passed`, and of the columns read, those that are `needed`.
  template <typename Needed>
  void keep(Selection passed, const Needed& needed) {
    if (passed.is_all()) return;
    batch_.rows = passed.count();
    if (batch_.rows == 0) return;
    for (size_t column = 0; column < batch_.columns.size(); ++column) {
      Vector& values = batch_.columns[column];
      if (values.size() > 0) values = needed(column) ? values.filter(passed) : Vector();
    }
    if (selection_) {
      selection_->narrow(passed);
    } else {
      selection_ = std::move(passed);
    }
  }

 private:
  const ScanPiece& piece_;
  Batch batch_;
  std::optional<Selection> selection_;
  size_t bytes_read_ = 0;
};

class Scan final : public BatchSource {
 public:
  /// `report` may be null.
  Scan(ScanRequest request, QueryControl& control, ScanReport* report)
      : request_(std::move(request)),
        control_(control),
        report_(report == nullptr ? own_report_ : *report),
        plan_(plan_scan(request_, report_)) {
    if (request_.bound) tests_.emplace_back().columns = {request_.bounded_column};
    for (size_t i = 0; i < request_.conditions.size(); ++i) {
      const ExpressionPtr& condition = request_.conditions[i];
      RowTest& test = tests_.emplace_back();
      test.condition = i;
      test.evaluator.emplace(std::vector{condition});
      test.columns = used_columns(*condition);
      test.cost = cost_of(*condition, test.columns, *request_.layout);
      if (plan_.is_judged[i] && test.columns.size() == 1) test.filter = filter_on(test.columns[0]);
    }
    uint64_t rows = 0;
    for (const ScanPiece& piece : plan_.pieces) rows += piece.rows;
    control.total_rows_to_read += rows;
    joined_rows_ = joined_piece_bytes / row_bytes();
  }

  ~Scan() override {
    report_.granules_read = granules_read_;
    for (size_t filter = 0; filter < report_.filters.size(); ++filter) {
      uint64_t entered = 0;
      uint64_t removed = 0;
      for (const RowTest& test : tests_) {
        if (test.filter != filter) continue;
        entered += test.rows_tested_first;
        removed += test.rows_tested - test.rows_passed;
      }
      if (entered > 0)
        report_.filters[filter].share_passed -= static_cast<double>(removed) / static_cast<double>(entered);
    }
  }

  Scan(const Scan&) = delete;
  Scan& operator=(const Scan&) = delete;

  Morsel next() override {
    const size_t begin = next_piece_;
    const size_t most_rows = begin < short_morsel_pieces ? morsel_rows / 2 : morsel_rows;
    for (size_t rows = 0; rows < most_rows && next_piece_ < plan_.pieces.size();) {
      rows += plan_.pieces[next_piece_++].rows;
    }
    if (begin == next_piece_) return {};
    return [this, begin, end = next_piece_](const BatchConsumer& consume) { read(begin, end, consume); };
  }

  [[nodiscard]] bool is_streaming() const override { return false; }

 private:
  /// A test, with what it has done in one morsel. Threads would fight over counts that they shared for each batch.
  struct RunningTest {
    RowTest* test = nullptr;
    uint64_t rows_tested = 0;
    uint64_t rows_passed = 0;
    uint64_t rows_tested_first = 0;
  };
  using Tests = boost::container::small_vector<RunningTest, 8>;

  /// Of the columns that are read. Only for numbers is that known.
  [[nodiscard]] size_t row_bytes() const {
    std::vector<size_t> columns = request_.columns;
    for (const RowTest& test : tests_) columns.append_range(test.columns);
    std::ranges::sort(columns);
    columns.erase(std::ranges::unique(columns).begin(), columns.end());
    size_t bytes = 1;
    for (const size_t column : columns) {
      const Physical physical = request_.layout->columns[column].type.physical();
      bytes += is_number(physical) ? byte_width(physical) : joined_piece_bytes;
    }
    return bytes;
  }

  /// Takes the piece at `index`, and moves that past it and those before `end` that are read with it. Taking them lets
  /// go of a row group, and of what was decoded from it, after its last rows.
  [[nodiscard]] ScanPiece take_pieces(size_t& index, size_t end) {
    ScanPiece piece = std::move(plan_.pieces[index++]);
    for (; index < end && !request_.bound; ++index) {
      ScanPiece& next = plan_.pieces[index];
      if (next.group != piece.group || next.begin != piece.begin + piece.rows || next.proven != piece.proven ||
          piece.rows + next.rows > joined_rows_) {
        break;
      }
      piece.rows += std::exchange(next, {}).rows;
    }
    return piece;
  }

  [[nodiscard]] size_t filter_on(size_t column) {
    std::vector<ScanReport::Filter>& filters = report_.filters;
    const size_t place = std::ranges::find(filters, column, &ScanReport::Filter::column) - filters.begin();
    if (place == filters.size()) filters.push_back({.column = column});
    return place;
  }

  [[nodiscard]] Tests ordered_tests() {
    boost::container::small_vector<std::tuple<RowTest::Cost, double, size_t>, 8> ranks;
    for (size_t i = 0; i < tests_.size(); ++i) {
      const RowTest& test = tests_[i];
      ranks.emplace_back(test.cost, test.cost == RowTest::Cost::can_fail ? 0 : test.pass_rate(), i);
    }
    if (request_.shortcuts.reorder_conditions) std::ranges::sort(ranks);
    Tests tests;
    for (const auto& rank : ranks) tests.push_back({&tests_[std::get<size_t>(rank)]});
    return tests;
  }

  [[nodiscard]] bool is_past_bound(size_t piece) {
    if (plan_.earliest.size() == 0 || !request_.bound->is_set()) return false;
    if (piece >= first_excluded_) return true;
    if (request_.bound->admit(plan_.earliest.slice(piece, 1)).is_all()) return false;
    first_excluded_ = piece;
    return true;
  }

  void read(size_t begin, size_t end, const BatchConsumer& consume) {
    Tests tests = ordered_tests();
    uint64_t granules = 0;
    uint64_t rows = 0;
    uint64_t bytes = 0;
    const ScopeExit count([&] {
      granules_read_.fetch_add(granules, std::memory_order_relaxed);
      control_.read_rows.fetch_add(rows, std::memory_order_relaxed);
      control_.read_bytes.fetch_add(bytes, std::memory_order_relaxed);
      for (const RunningTest& run : tests) {
        run.test->rows_tested.fetch_add(run.rows_tested, std::memory_order_relaxed);
        run.test->rows_passed.fetch_add(run.rows_passed, std::memory_order_relaxed);
        run.test->rows_tested_first.fetch_add(run.rows_tested_first, std::memory_order_relaxed);
      }
    });
    for (size_t index = begin; index < end && !is_past_bound(index);) {
      const ScanPiece piece = take_pieces(index, end);
      Survivors survivors(piece, request_.layout->columns.size());
      apply({tests.data(), tests.size()}, piece, survivors);
      Batch batch{.rows = survivors.batch().rows};
      batch.columns.reserve(request_.columns.size());
      for (size_t i = 0; batch.rows > 0 && i < request_.columns.size(); ++i) {
        batch.columns.push_back(survivors.read(request_.columns[i]));
      }
      granules += piece.granules_begun();
      rows += piece.rows;
      bytes += survivors.bytes_read();
      if (batch.rows > 0) consume(std::move(batch));
    }
  }

  void apply(std::span<RunningTest> tests, const ScanPiece& piece, Survivors& survivors) const {
    boost::container::small_vector<size_t, 8> filters_begun;
    while (!tests.empty() && survivors.batch().rows > 0) {
      RunningTest& run = tests.front();
      const RowTest& test = *run.test;
      tests = tests.subspan(1);
      if (test.condition ? piece.is_proven(*test.condition) : !request_.bound->is_set()) continue;
      for (const size_t column : test.columns) survivors.read(column);
      Selection passed = test.evaluator ? Selection::where(test.evaluator->evaluate(survivors.batch()).columns[0])
                                        : request_.bound->admit(survivors.read(request_.bounded_column));
      run.rows_tested += passed.size();
      run.rows_passed += passed.count();
      if (test.filter && !std::ranges::contains(filters_begun, *test.filter)) {
        filters_begun.push_back(*test.filter);
        run.rows_tested_first += passed.size();
      }
      survivors.keep(std::move(passed), [&](size_t column) {
        return std::ranges::count(request_.columns, column) > 0 ||
               std::ranges::any_of(tests, [&](const RunningTest& later) {
                 return std::ranges::binary_search(later.test->columns, column);
               });
      });
    }
  }

  ScanRequest request_;
  QueryControl& control_;
  ScanReport own_report_;
  ScanReport& report_;
  ScanPlan plan_;
  std::deque<RowTest> tests_;
  size_t joined_rows_ = 0;
  size_t next_piece_ = 0;
  std::atomic<uint64_t> granules_read_ = 0;

  /// The bound excludes this piece, and so all later ones.
  std::atomic<size_t> first_excluded_ = SIZE_MAX;
};

}  // namespace

std::unique_ptr<BatchSource> make_scan(ScanRequest request, QueryControl& control) {
  return std::make_unique<Scan>(std::move(request), control, nullptr);
}

std::unique_ptr<BatchSource> make_scan(ScanRequest request, QueryControl& control, ScanReport& report) {
  return std::make_unique<Scan>(std::move(request), control, &report);
}

namespace {

/// A scan whose rows are the values of some expressions. They do not count as read by the statement.
class InnerScan {
 public:
  InnerScan(ScanRequest request, std::vector<ExpressionPtr> values, QueryControl& control)
      : control_(control),
        width_(request.layout->columns.size()),
        columns_(used_columns(values)),
        values_(std::move(values)) {
    request.columns = columns_;
    scan_ = make_scan(std::move(request), progress_);
  }

  [[nodiscard]] Morsel next() { return scan_->next(); }

  void run(Morsel morsel, const BatchConsumer& consume) const {
    control_.check();
    morsel([&](Batch batch) {
      Batch placed{.columns = std::vector<Vector>(width_), .rows = batch.rows};
      for (size_t i = 0; i < columns_.size(); ++i) placed.columns[columns_[i]] = std::move(batch.columns[i]);
      consume(values_.evaluate(placed));
    });
  }

 private:
  QueryControl& control_;
  QueryControl progress_;
  size_t width_;
  std::vector<size_t> columns_;
  Evaluator values_;
  std::unique_ptr<BatchSource> scan_;
};

}  // namespace

void for_each_batch(ScanRequest request, std::vector<ExpressionPtr> values, QueryControl& control,
                    const BatchConsumer& consume) {
  InnerScan scan(std::move(request), std::move(values), control);
  while (Morsel morsel = scan.next()) scan.run(std::move(morsel), consume);
}

std::vector<Batch> collect_batches(ScanRequest request, std::vector<ExpressionPtr> values, const Workers& workers,
                                   QueryControl& control) {
  InnerScan scan(std::move(request), std::move(values), control);
  std::vector<Morsel> morsels;
  while (Morsel morsel = scan.next()) morsels.push_back(std::move(morsel));
  std::vector<std::vector<Batch>> results(morsels.size());
  workers.run(morsels.size(), [&](size_t i, size_t) {
    scan.run(std::move(morsels[i]), [&](Batch batch) { results[i].push_back(std::move(batch)); });
  });
  std::vector<Batch> batches;
  for (std::vector<Batch>& result : results) std::ranges::move(result, std::back_inserter(batches));
  return batches;
}

}  // namespace stoa
