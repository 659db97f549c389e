// How far each partition has been read is a note, committed with the rows: on the Kafka table, and on each replicated
// table that its views fill, so that another server of the group goes on from there.
#include "engine/kafka_feeds.h"

#include <spdlog/spdlog.h>

#include <ranges>

#include "engine/background.h"
#include "engine/insertion.h"
#include "engine/kafka_rows.h"
#include "stoa/base/scope_exit.h"

namespace stoa {
namespace {

std::map<std::string, std::string> consumer_properties(const KafkaSource& source, const ClusterConfig& config) {
  std::map<std::string, std::string> properties = config.kafka;
  for (const auto& [name, text] : source.properties)
    properties[name] = name.starts_with("sasl.") ? text : config.expand(text);
  return properties;
}

}  // namespace

class KafkaFeeds::Feed {
 public:
  Feed(EngineState& engine, NamedTable table)
      : engine_(engine),
        named_(std::move(table)),
        source_(named_.table->kafka.value()),
        thread_([this](const std::stop_token& stop) { work(stop); }) {}

  [[nodiscard]] const NamedTable& named() const { return named_; }

  [[nodiscard]] Status status() const {
    const std::scoped_lock lock(mutex_);
    return status_;
  }

 private:
  /// After a failure a new consumer starts from the stored offsets, so nothing is passed over.
  void work(const std::stop_token& stop) {
    constexpr std::chrono::seconds longest_pause{30};
    for (std::chrono::seconds pause{1}; !stop.stop_requested(); pause = std::min(2 * pause, longest_pause)) {
      const uint64_t commits = status().commits;
      try {
        consume(stop);
      } catch (...) {
        if (!stop.stop_requested()) complain(current_error().what());
      }
      if (status().commits > commits) pause = std::chrono::seconds(1);
      std::unique_lock lock(mutex_);
      std::condition_variable_any().wait_for(lock, stop, pause, [] { return false; });
    }
  }

  void complain(std::string_view text) {
    constexpr size_t most_problems = 10;
    const std::scoped_lock lock(mutex_);
    if (!status_.problems.empty() && status_.problems.back().second == text) {
      status_.problems.pop_back();
    } else {
      spdlog::error("The Kafka table {}: {}", full_name(named_.name), text);
    }
    status_.problems.emplace_back(wall_time_now(), text);
    if (status_.problems.size() > most_problems) status_.problems.pop_front();
  }

  void in_context(const std::stop_token& stop, const std::function<void(StatementContext&)>& work) {
    QueryControl control;
    const std::stop_callback cancel(stop, [&] { control.cancel(); });
    run_in_background(engine_, engine_.access.access_of(std::nullopt), named_.name.database, control, work);
  }

  void consume(const std::stop_token& stop) {
    const std::map<std::string, std::string> properties = consumer_properties(source_, engine_.cluster);
    std::vector<std::string> topics;
    for (const std::string& topic : source_.topics) topics.push_back(engine_.cluster.expand(topic));
    const auto stored_offset = [&](const KafkaPartition& partition, std::string_view cluster) {
      group_ = fmt::format("{} {}", cluster, properties.at("group.id"));
      in_context(stop, [&](StatementContext& context) {
        const Insertion insertion(named_, context);
        for (const TableId table : insertion.replicated_tables()) {
          engine_.replication.catch_up(*context.view().find_by_id(table).table, std::chrono::seconds(10),
                                       context.control());
        }
        stored_[partition] = offset_in(*engine_.catalog.store().snapshot(), keepers(insertion), partition);
      });
      return stored_[partition];
    };
    KafkaConsumer consumer(properties, topics, {stored_offset, [this](std::string_view text) { complain(text); }});
    set_reading(true);
    const ScopeExit end([&] { set_reading(false); });
    while (!stop.stop_requested()) {
      const std::vector<KafkaMessage> messages =
          consumer.poll(source_.batch_messages, std::chrono::milliseconds(source_.batch_milliseconds), stop);
      if (messages.empty()) continue;
      KafkaOffsets offsets;
      for (const KafkaMessage& message : messages) offsets[message.partition] = message.offset + 1;
      in_context(stop, [&](StatementContext& context) { insert(messages, offsets, context); });
      consumer.report(offsets);
    }
  }

  void set_reading(bool is_reading) {
    const std::scoped_lock lock(mutex_);
    status_.is_reading = is_reading;
  }

  [[nodiscard]] std::vector<TableId> keepers(const Insertion& insertion) const {
    std::vector<TableId> tables = insertion.replicated_tables();
    tables.push_back(named_.table->id);
    return tables;
  }

  [[nodiscard]] std::vector<TablePtr> views_in(const CatalogView& view) const {
    return view.followers(named_.name) | std::views::transform(&NamedTable::table) | std::ranges::to<std::vector>();
  }

  [[nodiscard]] std::string note_key(const KafkaPartition& partition) const {
    return fmt::format("kafka {} {} {}", partition.topic, partition.number, group_);
  }

  [[nodiscard]] int64_t offset_in(const Snapshot& state, std::span<const TableId> tables,
                                  const KafkaPartition& partition) const {
    int64_t offset = -1;
    for (const TableId table : tables) {
      if (const std::string note = state.note(table, note_key(partition)); !note.empty())
        offset = std::max<int64_t>(offset, std::stoll(note));
    }
    return offset;
  }

  void insert(std::span<const KafkaMessage> messages, const KafkaOffsets& offsets, StatementContext& context) {
    const KafkaRows rows = parse_messages(messages, *named_.table, context);
    if (!source_.streams_errors && rows.broken.size() > source_.broken_to_skip) {
      throw rows.broken[source_.broken_to_skip].with_hint(
          "Reading waits here. See kafka_skip_broken_messages and kafka_handle_error_mode.");
    }
    const std::vector<TablePtr> views = views_in(context.view());
    Insertion insertion(named_, context);
    const Schema schema = full_schema(*named_.table);
    const auto columns = std::views::iota(size_t{0}, schema.size()) | std::ranges::to<std::vector>();
    insertion.load_query(
        columns, {.step = step::Read{.name = "Kafka", .open = [&](QueryControl&) { return source_of(rows.batches); }},
                  .schema = schema});
    insertion.commit([&](Edit& edit) {
      const std::vector<TableId> tables = keepers(insertion);
      for (const auto& [partition, offset] : offsets) {
        for (const TableId table : tables) edit.notes.push_back({table, note_key(partition), std::to_string(offset)});
      }
      edit.is_still_wanted = [&, tables, others = std::move(edit.is_still_wanted)](const Snapshot& state) {
        // The rows are not kept, so a view that has come meanwhile could not be given them.
        const bool has_same_views =
            !views.empty() && views_in(CatalogView(std::make_shared<const Snapshot>(state))) == views;
        const auto is_unmoved = [&](const KafkaPartition& partition) {
          return offset_in(state, tables, partition) == stored_.at(partition);
        };
        if (has_same_views && std::ranges::all_of(std::views::keys(offsets), is_unmoved)) return others(state);
        throw Error(ErrorCode::aborted,
                    "A batch is read again, as a view has changed or another consumer has taken its messages");
      };
    });
    for (const auto& [partition, offset] : offsets) stored_[partition] = offset;
    if (!source_.streams_errors) {
      for (const Error& error : rows.broken) complain(fmt::format("Passed over: {}", error.what()));
    }
    const std::scoped_lock lock(mutex_);
    for (const auto& [partition, offset] : offsets) status_.offsets[partition] = offset;
    status_.messages += messages.size();
    status_.skipped += source_.streams_errors ? 0 : rows.broken.size();
    ++status_.commits;
  }

  EngineState& engine_;
  const NamedTable named_;
  const KafkaSource& source_;

  // The thread's own.
  std::string group_;
  KafkaOffsets stored_;

  mutable std::mutex mutex_;
  Status status_;
  std::jthread thread_;
};

KafkaFeeds::KafkaFeeds(EngineState& engine) : engine_(engine) { follow_catalog(); }

KafkaFeeds::~KafkaFeeds() = default;

void KafkaFeeds::check(const Table& table, const ClusterConfig& config) {
  const KafkaSource& source = table.kafka.value();
  if (!Format::named(source.format).readable())
    throw Error(ErrorCode::format_is_not_suitable_for_input, "The format {} cannot be read", source.format);
  KafkaConsumer::check(consumer_properties(source, config));
}

void KafkaFeeds::follow_catalog() {
  const std::scoped_lock lock(mutex_);
  const CatalogView view = engine_.catalog.view();
  std::vector<NamedTable> wanted = view.stored_tables();
  std::erase_if(wanted,
                [&](const NamedTable& named) { return !named.table->kafka || view.followers(named.name).empty(); });
  std::erase_if(feeds_, [&](const auto& entry) {
    const NamedTable& fed = entry.second->named();
    return std::ranges::none_of(
        wanted, [&](const NamedTable& named) { return named.table == fed.table && named.name == fed.name; });
  });
  for (NamedTable& named : wanted) {
    if (std::unique_ptr<Feed>& feed = feeds_[named.table->id]; !feed)
      feed = std::make_unique<Feed>(engine_, std::move(named));
  }
}

KafkaFeeds::Status KafkaFeeds::status(TableId table) const {
  const std::scoped_lock lock(mutex_);
  const auto feed = feeds_.find(table);
  return feed == feeds_.end() ? Status() : feed->second->status();
}

}  // namespace stoa
