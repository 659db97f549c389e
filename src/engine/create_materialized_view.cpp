#include <algorithm>
#include <random>
#include <thread>

#include "engine/engine_use.h"
#include "engine/insertion.h"
#include "engine/statements.h"
#include "engine/table_change.h"
#include "engine/view_query.h"
#include "stoa/catalog/materialized_view.h"

namespace stoa {
namespace {

uint64_t new_view_id() {
  std::random_device random;
  return std::uniform_int_distribution<uint64_t>()(random);
}

TablePtr define(const sql::CreateView& create, const EntryKey& name, StatementContext& context) {
  const std::string& home = context.bind().database;
  const uint64_t id = new_view_id();
  const Schema schema = view_schema(define_materialized_view({}, create, home, id), context);
  sql::CreateView definition = create;
  if (create.columns.empty()) definition.columns = column_definitions(schema);

  const sql::Materialization& how = create.materialized.value();
  sql::CreateTable inner = how.inner;
  inner.columns = definition.columns;
  if (context.settings().flatten_nested) flatten_nested(inner.columns);
  if (!how.to) complete_engine(inner, name, context);
  Table table = how.to ? define_view(definition, home) : *context.catalog().define(inner);
  const TablePtr view = context.catalog().as_saved(define_materialized_view(std::move(table), definition, home, id));
  check_view({name, view}, schema, context);
  if (view->kafka) throw Error(ErrorCode::not_implemented, "A materialized view cannot have the engine Kafka");
  check_new_table(*view, how.populate, context);
  return view;
}

/// Creates a view together with the rows that it makes of all that its source has by then.
class Backfill {
 public:
  Backfill(NamedTable view, sql::CreateMode mode, StatementContext& context)
      : view_(std::move(view)), mode_(mode), context_(context) {}

  void run() {
    const std::optional<EntryKey>& name = view_.table->materialized->source;
    source_ = name ? context_.view().find_table(*name) : nullptr;
    if (source_ && (source_->layout || source_->materialized)) {
      const TableId id = stored_source()->id;
      claim_.emplace(context_.catalog().store(), id, 0, context_.resources().control);
      context_.move_to(claim_->snapshot(), false);
      source_ = context_.view().table(name.value());
      if (stored_source()->id != id)
        throw Error(ErrorCode::aborted, "The source was replaced by another table before it could be read");
    }
    Insertion insertion(view_, context_);
    insertion.load_view(*view_.table, std::nullopt);
    const auto create = [&](Edit edit) {
      return context_.catalog().create_table(view_.name, view_.table, mode_, std::move(edit));
    };
    while (true) {
      if (claim_) catch_up(insertion);
      // To wait here for an ALTER of a target would be to keep the catalog from it.
      if (insertion.try_commit({.claim = claim_ ? &*claim_ : nullptr, .yields = true}, create)) return;
      if (claim_) feed(claim_->extend(false), insertion);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

 private:
  [[nodiscard]] TablePtr stored_source() const {
    return path_to_rows({view_.table->materialized->source.value(), source_},
                        claim_ ? CatalogView(claim_->snapshot()) : context_.view())
        .back()
        .table;
  }

  /// Leaves the inserts into the source held back. Each of them finds the view when it commits, and feeds it then.
  void catch_up(Insertion& insertion) {
    extend_until_held(claim_.value(), [&](std::span<const StoredPartPtr> newer) { feed(newer, insertion); });
  }

  void feed(std::span<const StoredPartPtr> parts, Insertion& insertion) const {
    if (parts.empty()) return;
    const TablePtr seen = source_->layout ? source_ : seen_through(*source_, stored_source());
    insertion.load_view(*view_.table,
                        StoredTable::of(full_name(view_.table->materialized->source.value()), seen, parts));
  }

  NamedTable view_;
  sql::CreateMode mode_;
  StatementContext& context_;
  TablePtr source_;

  /// Keeps the parts that were read from merging with newer ones. Absent if the source takes no inserts.
  std::optional<Claim> claim_;
};

}  // namespace

void create_materialized_view(const sql::CreateView& create, StatementContext& context) {
  const EntryKey name = context.qualify(create.name);
  const TablePtr view = define(create, name, context);
  const sql::Materialization& how = create.materialized.value();
  if (how.populate && !how.refresh) {
    Backfill({name, view}, create.mode, context).run();
  } else {
    context.catalog().create_table(name, view, create.mode);
  }
  EngineState& engine = context.session().engine;
  if (how.refresh && !how.empty) engine.refresher.fill(view->materialized->id);
  if (!view->expiry.empty()) engine.expirer.wake();
}

}  // namespace stoa
