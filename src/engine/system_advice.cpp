#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "engine/advice_evidence.h"
#include "engine/system_tables.h"
#include "stoa/base/text.h"
#include "stoa/catalog/alteration.h"
#include "stoa/planner/input.h"
#include "stoa/sql/printer.h"
#include "stoa/storage/part_facts.h"

// system.advice: what is wrong with a table's design, and the statement that mends it.
namespace stoa {
namespace {

/// Fewer scans are no habit.
constexpr uint64_t least_scans = 3;

/// A partition key is too fine if it gives this many partitions, with fewer rows in each than the other number.
constexpr size_t many_partitions = 50;
constexpr uint64_t small_partition_rows = 100'000;

/// Another key is worth a rewrite if it gains this many times what it loses.
constexpr size_t least_gain = 4;

class Adviser {
 public:
  Adviser(const NamedTable& named, const TableEvidence& evidence, const StatementContext& context, SystemRows& rows)
      : name_(named.name),
        table_(*named.table),
        layout_(*table_.layout),
        stored_(context.view().parts(table_)),
        parts_(stored_.all()),
        size_(total_size(parts_)),
        evidence_(evidence),
        context_(context),
        rows_(rows) {}

  void check_sorting_key() {
    if (size_.granules < least_granules) return;
    const uint64_t key = key_hash(layout_);
    auto scans = evidence_.scans | std::views::filter([&](const ScanEvidence& scan) { return scan.key_hash == key; });
    std::map<std::string, Miss> misses;
    for (const ScanEvidence& scan : scans) {
      for (const std::string& column : scan.missed) {
        misses[column].scans += scan.scans;
        misses[column].granules += scan.granules_read;
      }
    }
    std::erase_if(misses, [&](const auto& miss) { return miss.second.scans < least_scans || !could_lead(miss.first); });
    if (misses.empty()) return;
    // One at a time, as the answer to the worst changes what the others need.
    const auto& [column, miss] = *std::ranges::max_element(misses, {}, [](const auto& m) { return m.second.granules; });
    uint64_t at_stake = 0;
    for (const ScanEvidence& scan : scans) {
      if (!std::ranges::contains(scan.filtered, column)) at_stake += scan.granules_skipped;
    }
    advise_order(column, miss, at_stake);
  }

  void check_indexes() {
    for (const SkipIndex& index : layout_.indexes) {
      const auto known = evidence_.indexes.find(index.signature);
      if (known == evidence_.indexes.end() || known->second.scans < least_scans || is_free(index)) continue;
      const IndexEvidence& use = known->second;
      uint64_t lacking = 0;
      for (const StoredPartPtr& part : parts_) lacking += granules_without(*part->part, index);
      if (lacking >= least_granules && 2 * lacking > size_.granules) {
        add("skip_index", fmt::format("The index {} is not built for older rows", quoted_name(index.name)),
            fmt::format("{} scans in {} days could have used it, but {} of {} granules lack it.", use.scans,
                        evidence_days, lacking, size_.granules),
            alter("MATERIALIZE INDEX " + quoted_name(index.name)));
      } else if (use.telling_scans >= least_scans && use.granules_after == use.granules_before) {
        add("skip_index", fmt::format("The index {} skips nothing", quoted_name(index.name)),
            fmt::format("{} scans in {} days tested {} granules with it, and had to read them all.", use.scans,
                        evidence_days, use.granules_before),
            alter("DROP INDEX " + quoted_name(index.name)));
      }
    }
  }

  void check_partition_key() {
    const size_t count = stored_.partitions.size();
    if (count < many_partitions || size_.rows / count >= small_partition_rows || !can_be_copied()) return;
    sql::CreateTable create = table_.definition();
    create.storage.partition_by = nullptr;
    const std::vector<size_t> times = used_columns(layout_.partition_key) | std::views::filter([&](size_t column) {
                                        const Type& type = layout_.columns[column].type;
                                        return (type.is_date() || type.is_datetime()) && !type.nullable();
                                      }) |
                                      std::ranges::to<std::vector>();
    if (times.size() == 1) {
      const size_t months = count_months(times[0]);
      // A month is the usual size, however many there are.
      if (count < 2 * months) return;
      const bool by_month = months <= Settings().max_partitions_per_insert_block;
      create.storage.partition_by =
          sql::make_call(by_month ? "toYYYYMM" : "toYear", {sql::make_identifier(layout_.columns[times[0]].name)});
    }
    create.mode = sql::CreateMode::or_replace;
    create.name = {.database = name_.database, .table = name_.name};
    create.as_select = select_all(create.name);
    add("partition_key", "The partition key is too fine",
        fmt::format("PARTITION BY {} gives {} partitions of {} rows on average. The statement copies the table: pause "
                    "inserts first, as it fails if any comes meanwhile.",
                    sql::to_sql(*table_.storage.partition_by), count, size_.rows / count),
        sql::to_sql(sql::Statement{.node = std::move(create)}));
  }

 private:
  struct Miss {
    uint64_t scans = 0;
    uint64_t granules = 0;
  };

  void add(const char* kind, const std::string& problem, const std::string& evidence, const std::string& statement) {
    rows_.push_back({name_.database, name_.name, kind, problem, evidence, statement});
  }

  [[nodiscard]] std::string alter(const std::string& commands) const {
    return fmt::format("ALTER TABLE {} {}", full_name(name_), commands);
  }

  /// Every column has its zones anyway.
  [[nodiscard]] static bool is_free(const SkipIndex& index) {
    return index.kind == SkipIndex::Kind::minmax && std::ranges::all_of(index.expressions, [](const ExpressionPtr& e) {
             return e->kind == Expression::Kind::column;
           });
  }

  /// Whether it is a stored column by which neither the table nor a projection is sorted first.
  [[nodiscard]] bool could_lead(const std::string& name) const {
    const TableColumn* column = table_.find_column(name);
    if (column == nullptr || !column->stored_at) return false;
    const auto leads = [&](const std::vector<ExpressionPtr>& key) {
      return !key.empty() && same_expression(*key[0], *layout_.column(*column->stored_at));
    };
    return !leads(layout_.sorting_key) && std::ranges::none_of(layout_.projections, [&](const Projection& projection) {
      return !projection.aggregates && leads(projection.keys);
    });
  }

  /// `at_stake` is what the present key spares other scans.
  void advise_order(const std::string& column, const Miss& miss, uint64_t at_stake) {
    const std::string name = quoted_name(column);
    const std::string problem = fmt::format("The sorting key misses filters on {}", name);
    const std::string evidence =
        fmt::format("{} scans in {} days read {} granules, and their filter on {} kept under a tenth of the rows.",
                    miss.scans, evidence_days, miss.granules, name);
    const bool folds = layout_.folding.kind != Folding::Kind::none;

    const sql::ExprList old = key_members(table_.storage.order_by);
    std::vector<std::string> key{name};
    for (const sql::ExprPtr& member : old) {
      const auto* plain = member->as<sql::Identifier>();
      if (plain == nullptr || plain->full_name() != column) key.push_back(sql::to_sql(*member));
    }
    // A further member would change which rows an engine takes for the same.
    const bool may_reorder = at_stake < miss.granules / least_gain && !(folds && key.size() > old.size());
    const std::string reorder = alter(fmt::format("MODIFY ORDER BY ({})", fmt::join(key, ", ")));
    if (may_reorder && is_accepted(reorder)) return add("sorting_key", problem, evidence, reorder);

    const std::string project = alter(fmt::format(
        "ADD PROJECTION {0} (SELECT * ORDER BY {1}), MATERIALIZE PROJECTION {0}", quoted_name("by_" + column), name));
    if (folds || !is_accepted(project)) return;
    add("sorting_key", problem,
        fmt::format("{} {}The statement keeps the rows a second time, in that order.", evidence,
                    may_reorder ? "" : fmt::format("The present key spares other scans {} granules. ", at_stake)),
        project);
  }

  /// Whether the definition that the first command of an ALTER leads to is valid.
  [[nodiscard]] bool is_accepted(const std::string& statement) const {
    try {
      Alteration alteration(table_, false);
      alteration.apply(sql::parse_statement(statement).as<sql::Alter>()->commands.front());
      alteration.check(*context_.catalog().redefine(table_, alteration.definition(), alteration.ids()));
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  /// Whether SELECT * into other partitions gives the same table.
  [[nodiscard]] bool can_be_copied() const {
    const auto is_copied = [](const TableColumn& column) { return column.is_ordinary() || !column.stored_at; };
    return !table_.materialized && stored_.detached.empty() && std::ranges::all_of(table_.columns, is_copied) &&
           (layout_.folding.kind == Folding::Kind::none || keys_stay_in_partition(layout_));
  }

  /// How many months lie between the column's lowest and highest value in some part.
  [[nodiscard]] size_t count_months(size_t column) const {
    const auto month_of = [&](const Value& time) {
      const ExpressionPtr constant = make_constant(time, layout_.columns[column].type);
      return make_call("toRelativeMonthNum", {constant}, context_.bind())->value.as<int64_t>();
    };
    std::set<int64_t> months;
    for (const StoredPartPtr& part : parts_) {
      const ValueRange range = column_range(part->part, layout_, column);
      if (range.low.is_null()) continue;
      for (int64_t month = month_of(range.low), last = month_of(range.high); month <= last; ++month)
        months.insert(month);
    }
    return months.size();
  }

  const EntryKey& name_;
  const Table& table_;
  const PartLayout& layout_;
  const TableParts& stored_;
  std::vector<StoredPartPtr> parts_;
  PartSize size_;
  const TableEvidence& evidence_;
  const StatementContext& context_;
  SystemRows& rows_;
};

SystemRows advice_rows(const StatementContext& context) {
  std::map<TableId, TableEvidence> evidence = gather_evidence(context);
  SystemRows rows;
  for (const NamedTable& named : context.view().stored_tables()) {
    if (!has_visible_parts(*named.table)) continue;
    Adviser adviser(named, evidence[named.table->id], context, rows);
    adviser.check_sorting_key();
    adviser.check_partition_key();
    adviser.check_indexes();
  }
  return rows;
}

}  // namespace

std::vector<SystemTable> system_advice() {
  return {{"advice", "SystemAdvice",
           parse_structure("database String, table String, kind String, problem String, evidence String, "
                           "statement String"),
           advice_rows}};
}

}  // namespace stoa
