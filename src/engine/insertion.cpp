#include "engine/insertion.h"

#include <algorithm>
#include <list>
#include <set>

#include "engine/shard_insertion.h"
#include "engine/view_query.h"
#include "stoa/base/parse_number.h"
#include "stoa/base/text.h"
#include "stoa/catalog/materialized_view.h"

namespace stoa {
namespace {

constexpr size_t longest_chain = 64;
constexpr size_t most_nodes = 10'000;

using ViewIds = std::set<uint64_t>;

ViewIds view_ids(const CatalogView& catalog) {
  ViewIds ids;
  for (const NamedTable& named : catalog.tables()) {
    if (named.table->materialized) ids.insert(named.table->materialized->id);
  }
  return ids;
}

uint64_t quorum_in(const Settings& settings) {
  const std::string_view text = settings.text("insert_quorum");
  if (text == "auto") return Sharing::majority;
  if (const auto quorum = parse_number<uint64_t>(text)) return *quorum;
  throw Error(ErrorCode::bad_arguments, "Setting insert_quorum is a number or 'auto', not {}", quoted_text(text));
}

}  // namespace

/// One table's share of the rows.
class Insertion::Node {
 public:
  Node(const NamedTable& into, Insertion& whole, const Node* parent)
      : whole_(whole), context_(whole.context_), parent_(parent), path_(path_to_rows(into, whole.catalog_)) {
    size_t chain = 0;
    for (const Node* above = parent; above != nullptr; above = above->parent_, ++chain) {
      if (above->table().id != table().id) continue;
      throw Error(ErrorCode::too_deep_recursion, "The view {} feeds its own source", full_name(into.name));
    }
    if (chain > longest_chain || ++whole.nodes_ > most_nodes) {
      throw Error(ErrorCode::too_deep_recursion, "An insert feeds more than {} views, or a chain of more than {}",
                  most_nodes, longest_chain);
    }
    if (table().kafka && parent != nullptr)
      throw Error(ErrorCode::not_implemented, "The view {} cannot write to a Kafka table", full_name(into.name));
    // A client can then turn to another replica before it has sent any row.
    context_.session().engine.replication.check_writable(table(), quorum_in(context_.settings()));
    add_views({});
  }

  [[nodiscard]] const Table& table() const { return *path_.back().table; }

  template <typename Test>
  [[nodiscard]] bool any(const Test& test) const {
    return test(*this) || std::ranges::any_of(views_, [&](const Node& view) { return view.any(test); });
  }

  /// Calls `load` with the options for this table, and keeps the parts that it returns.
  template <typename Load>
  void load(const Load& load) {
    LoadOptions options{.logged_bytes = &whole_.logged_bytes_};
    if (parent_ == nullptr && whole_.digests_rows_) options.digest = &whole_.digest_.value();
    if (!views_.empty()) options.on_block = [this](const std::vector<Batch>& block) { feed(block); };
    std::ranges::move(load(options), std::back_inserter(parts_));
  }

  void load_view(const Table& view, std::optional<ResolvedTable> source) {
    StatementContext inner(context_, view);
    if (source) inner.substitute(view.materialized->source.value(), std::move(*source));
    const ViewRows rows =
        match_target(plan_query(*view.materialized->query, inner.plan_context()), table(), inner.bind());
    load(
        [&](const LoadOptions& options) { return stoa::load_query(table(), rows.columns, rows.plan, inner, options); });
  }

  void add_to(Edit& edit) const {
    edit.inserted.insert(edit.inserted.end(), parts_.begin(), parts_.end());
    if (is_remembered()) {
      const TableSettings& settings = table().settings;
      edit.remembered.push_back({table().id, id(), partitions(), settings.deduplication_window,
                                 settings.deduplication_seconds == 0 ? 0 : now(), since()});
    }
    for (const Node& view : views_) view.add_to(edit);
  }

  /// Hands the rows of Distributed tables to their shards.
  void forward() {
    if (table().distributed && !parts_.empty()) {
      const Plan rows = plan_parts(std::exchange(parts_, {}), table(), context_);
      const RemoteTable remote = context_.remote_table(table());
      std::optional<std::string> token;
      if (whole_.digest_) token = with_routes(fmt::format("{:x}-{:x}", id()[0], id()[1]), remote, rows, context_);
      std::optional<StatementContext> of_view;
      send_to_shards(remote, rows, token,
                     definition().materialized ? of_view.emplace(context_, definition()) : context_);
    }
    for (Node& view : views_) view.forward();
  }

  /// Those of its partitions that have taken this insert before.
  [[nodiscard]] std::vector<std::string> repeats(const Snapshot& state) const {
    const TableParts* stored = is_remembered() ? state.tables.find(table().id) : nullptr;
    if (stored == nullptr) return {};
    const auto known = stored->inserts.partitions_of(id(), table().settings.deduplication_window, since());
    if (known.empty()) return {};
    std::vector<std::string> repeated = partitions();
    std::erase_if(repeated, [&](const std::string& partition) { return std::ranges::count(known, partition) == 0; });
    return repeated;
  }

  void drop_repeats(const Snapshot& state) {
    if (const std::vector<std::string> repeated = repeats(state); !repeated.empty()) {
      std::erase_if(parts_, [&](const NewPart& part) { return std::ranges::count(repeated, part.partition.id) > 0; });
      has_fed_ = false;
      views_.clear();
      feed_late({});
    }
    for (Node& view : views_) view.drop_repeats(state);
  }

  /// Drops the views that have gone since the catalog had `before`, and feeds those that have come.
  void follow_views(const ViewIds& before, const ViewIds& now) {
    // Without parts the rows could not be given to a view that has taken the place of another.
    views_.remove_if([&](const Node& view) {
      return !now.contains(view.definition().materialized->id) &&
             (!parts_.empty() || whole_.catalog_.snapshot().tables.find(view.table().id) == nullptr);
    });
    for (Node& view : views_) view.follow_views(before, now);
    for (const NamedTable& named : whole_.catalog_.stored_tables()) {
      if (named.table->id == table().id) path_.back().name = named.name;
    }
    feed_late(before);
  }

 private:
  [[nodiscard]] const Table& definition() const { return *path_.front().table; }

  void add_views(const ViewIds& except) {
    if (table().temporary) return;
    for (const auto& [name, followed] : path_) {
      for (const NamedTable& view : whole_.catalog_.followers(name)) {
        if (except.contains(view.table->materialized->id)) continue;
        views_.emplace_back(view, whole_, this).source_ =
            followed->layout ? followed : seen_through(*followed, path_.back().table);
      }
    }
  }

  void feed(const std::vector<Batch>& block) {
    has_fed_ = true;
    for (Node& view : views_)
      view.take([&] { return plan_block(block, *view.source_, view.definition(), context_.bind()); });
  }

  /// Adds views, and feeds them the parts that are written already.
  void feed_late(const ViewIds& except) {
    const auto known = std::ssize(views_);
    add_views(except);
    if (parts_.empty()) return;
    for (auto view = std::next(views_.begin(), known); view != views_.end(); ++view) {
      StoredTable rows{.name = full_name(path_.back().name), .definition = view->source_};
      for (const NewPart& part : parts_) rows.parts.push_back(part.written.open());
      view->take([&] { return std::move(rows); });
    }
  }

  void take(const std::function<ResolvedTable()>& source) {
    try {
      load_view(definition(), source());
    } catch (const Error& error) {
      throw error.at("The view " + full_name(path_.front().name));
    }
  }

  [[nodiscard]] int64_t now() const { return context_.bind().now_ns / 1'000'000'000; }

  /// An earlier try before this second is forgotten.
  [[nodiscard]] int64_t since() const {
    const auto seconds = static_cast<int64_t>(table().settings.deduplication_seconds);
    return seconds == 0 ? 0 : now() - seconds;
  }

  [[nodiscard]] bool is_remembered() const {
    return whole_.digest_ && table().settings.deduplication_window > 0 && (has_fed_ || !parts_.empty());
  }

  /// It tells apart the views that bring rows of one insert to one table, by names that all replicas share.
  [[nodiscard]] InsertId id() const {
    InsertDigest digest = whole_.digest_.value();
    for (const Node* node = this; node->parent_ != nullptr; node = node->parent_) {
      digest.add(full_name(node->path_.front().name));
    }
    return digest.id();
  }

  /// Rows that cancel each other leave no part, but their views have had them. They count for a partition without id.
  [[nodiscard]] std::vector<std::string> partitions() const {
    std::set<std::string> ids;
    for (const NewPart& part : parts_) ids.insert(part.partition.id);
    if (ids.empty()) ids.emplace();
    return {ids.begin(), ids.end()};
  }

  Insertion& whole_;
  StatementContext& context_;
  const Node* parent_;

  /// As path_to_rows gives it. The views of all these names are fed.
  std::vector<NamedTable> path_;

  /// The parent's table, as this view's query names it.
  TablePtr source_;
  std::vector<NewPart> parts_;
  bool has_fed_ = false;
  std::list<Node> views_;
};

Insertion::Insertion(const NamedTable& into, StatementContext& context)
    : context_(context), catalog_(context.view()), root_(std::make_unique<Node>(into, *this, nullptr)) {}

Insertion::~Insertion() = default;

const Table& Insertion::table() const { return root_->table(); }

void Insertion::deduplicate(const std::string& token) {
  if (!root_->any(
          [](const Node& node) { return node.table().settings.deduplication_window > 0 || node.table().distributed; }))
    return;
  digest_.emplace().add(token);
  digests_rows_ = token.empty();
}

void Insertion::name_columns(std::span<const size_t> columns) {
  if (!digests_rows_) return;
  for (const size_t column : columns) digest_.value().add(table().columns[column].name);
}

void Insertion::load_query(std::span<const size_t> columns, const Plan& plan) {
  name_columns(columns);
  root_->load([&](const LoadOptions& options) { return stoa::load_query(table(), columns, plan, context_, options); });
}

void Insertion::load_data(std::span<const size_t> columns, const Format& format, ByteSource& data) {
  name_columns(columns);
  root_->load(
      [&](const LoadOptions& options) { return stoa::load_data(table(), columns, format, data, context_, options); });
}

void Insertion::load_view(const Table& view, std::optional<ResolvedTable> source) {
  root_->load_view(view, std::move(source));
}

bool Insertion::try_commit(Edit edit, const std::function<bool(Edit)>& commit) {
  if (root_->any([](const Node& node) { return node.table().distributed.has_value(); })) {
    root_->drop_repeats(*context_.store_of(table()).snapshot());
    root_->forward();
  }
  root_->add_to(edit);
  edit.sharing = {.quorum = quorum_in(context_.settings()), .control = &context_.control()};
  SnapshotPtr later;
  edit.is_still_wanted = [&](const Snapshot& state) {
    const bool has_same_views = table().temporary || state.views_version == catalog_.snapshot().views_version;
    if (has_same_views && !root_->any([&](const Node& node) { return !node.repeats(state).empty(); })) return true;
    later = std::make_shared<const Snapshot>(state);
    return false;
  };
  context_.resources().control.check();
  if (commit(std::move(edit))) return true;
  if (later) catch_up(later);
  return false;
}

void Insertion::catch_up(const SnapshotPtr& state) {
  if (!table().temporary) {
    const CatalogView before = std::exchange(catalog_, CatalogView(state));
    context_.move_to(state, false);
    if (state->views_version != before.snapshot().views_version)
      root_->follow_views(view_ids(before), view_ids(catalog_));
  }
  root_->drop_repeats(*state);
}

std::vector<TableId> Insertion::replicated_tables() const {
  std::vector<TableId> tables;
  std::ignore = root_->any([&](const Node& node) {
    if (node.table().replica) tables.push_back(node.table().id);
    return false;
  });
  return tables;
}

void Insertion::commit() {
  commit([](Edit&) {});
}

void Insertion::commit(const std::function<void(Edit&)>& amend) {
  const auto commit = [&](Edit edit) {
    amend(edit);
    if (!table().temporary) {
      for (const NewPart& part : edit.inserted) context_.merges().help_if_behind(part);
    }
    return context_.store_of(table()).commit(std::move(edit));
  };
  // Even a retry that is left without rows commits, and so returns only when the first try is durable.
  while (!try_commit({}, commit)) {
  }
}

}  // namespace stoa
