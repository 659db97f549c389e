#include "engine/kafka_rows.h"

#include <ranges>

#include "stoa/columns/builder.h"

namespace stoa {
namespace {

constexpr size_t messages_per_task = 2048;

/// Parses some messages into one batch.
class MessageParser {
 public:
  MessageParser(const Table& table, const InputOptions& options)
      : source_(table.kafka.value()), format_(Format::named(source_.format)), options_(options) {
    for (const TableColumn& column : table.columns) {
      column.is_virtual ? void(facts_.emplace_back(column.type)) : schema_.push_back({column.name, column.type});
    }
  }

  void add(const KafkaMessage& message, std::vector<Error>& broken) {
    const size_t before = pieces_.size();
    try {
      MemorySource bytes(message.payload);
      const std::unique_ptr<BatchSource> rows = read_format(format_, bytes, schema_, options_);
      while (Morsel morsel = rows->next()) morsel([&](Batch batch) { pieces_.push_back(std::move(batch)); });
    } catch (const Error& error) {
      if (error.code() == ErrorCode::memory_limit_exceeded) throw;
      pieces_.resize(before);
      broken.push_back(error.at(fmt::format("The message at offset {} of partition {} of {}", message.offset,
                                            message.partition.number, message.partition.topic)));
      if (!source_.streams_errors) return;
      Batch& defaults = pieces_.emplace_back(Batch{.rows = 1});
      for (const Field& field : schema_)
        defaults.columns.push_back(Vector::constant(field.type, Value::default_of(field.type), 1));
      return add_facts(message, 1, error.what());
    }
    for (const Batch& piece : std::span(pieces_).subspan(before)) add_facts(message, piece.rows, "");
  }

  [[nodiscard]] Batch finish() {
    Batch rows = concat_or_empty(pieces_, schema_);
    for (Vector& column : rows.columns) column = column.compact();
    for (VectorBuilder& column : facts_) rows.columns.push_back(column.finish());
    return rows;
  }

 private:
  /// In the order of KafkaSource::virtual_columns().
  void add_facts(const KafkaMessage& message, size_t rows, std::string_view error) {
    const std::optional<int64_t>& time = message.milliseconds;
    const Value::List facts{message.partition.topic,
                            message.partition.number,
                            message.offset,
                            message.key,
                            time ? Value(*time / 1000) : Value(),
                            time ? Value(*time) : Value(),
                            Value::List(std::from_range, std::views::keys(message.headers)),
                            Value::List(std::from_range, std::views::values(message.headers)),
                            error.empty() ? "" : message.payload,
                            error};
    for (size_t column = 0; column < facts_.size(); ++column) {
      for (size_t row = 0; row < rows; ++row) facts_[column].push(facts[column]);
    }
  }

  const KafkaSource& source_;
  const Format format_;
  const InputOptions& options_;
  Schema schema_;
  std::vector<Batch> pieces_;
  std::deque<VectorBuilder> facts_;
};

}  // namespace

KafkaRows parse_messages(std::span<const KafkaMessage> messages, const Table& table, StatementContext& context) {
  InputOptions options = context.input_options();
  // A message is data, whoever has sent it: it runs no subquery, and is not guessed to be a header.
  options.evaluate = nullptr;
  options.settings.input_format_csv_detect_header = options.settings.input_format_tsv_detect_header = false;
  for (const auto& [name, value] : table.kafka.value().format_settings) options.settings.set(name, value);
  const size_t tasks = (messages.size() + messages_per_task - 1) / messages_per_task;
  KafkaRows all{.batches = std::vector<Batch>(tasks)};
  std::vector<std::vector<Error>> broken(tasks);
  context.resources().workers.run(tasks, [&](size_t task, size_t) {
    context.control().check();
    MessageParser parser(table, options);
    for (const KafkaMessage& message :
         messages.subspan(task * messages_per_task) | std::views::take(messages_per_task)) {
      // An empty one marks its key as deleted.
      if (!message.payload.empty()) parser.add(message, broken[task]);
    }
    all.batches[task] = parser.finish();
  });
  std::erase_if(all.batches, [](const Batch& batch) { return batch.rows == 0; });
  for (const std::vector<Error>& some : broken) all.broken.append_range(some);
  return all;
}

}  // namespace stoa
