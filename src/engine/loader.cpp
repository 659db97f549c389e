#include "engine/loader.h"

#include <future>
#include <map>

#include "engine/partitioner.h"
#include "engine/row_completer.h"
#include "stoa/base/text.h"
#include "stoa/columns/selection.h"
#include "stoa/storage/part_writer.h"

namespace stoa {
namespace {

constexpr uint64_t min_block_rows = 1 << 16;
constexpr uint64_t max_block_rows = 1 << 20;
constexpr uint64_t max_block_bytes = 256 << 20;

/// Fewer rows are encoded sooner than other threads wake up.
constexpr uint64_t parallel_rows = 4096;

/// A batch with fewer rows may be what a filter left of a large one, whose memory it would keep.
constexpr size_t sparse_batch_rows = batch_rows / 8;

/// Once this much of an insert is bound for the log, its other parts get files, however small they are.
constexpr uint64_t max_logged_bytes = 4 << 20;

/// Gathers rows into blocks, and writes each block as one part for each partition. For one thread.
class BlockWriter {
 public:
  BlockWriter(const Table& table, const Partitioner& partitioner, StatementContext& context, const LoadOptions& options)
      : table_(table),
        partitioner_(partitioner),
        context_(context),
        options_(options),
        logged_bytes_(options.logged_bytes == nullptr ? own_logged_bytes_ : *options.logged_bytes) {
    const Settings& settings = context.settings();
    // Sorting and encoding a block takes a few times its size.
    const uint64_t memory = settings.max_memory_usage;
    byte_limit_ = std::min(max_block_bytes, (memory == 0 ? context.session().engine.memory_limit / 4 : memory) / 4);
    row_limit_ = std::clamp(settings.max_insert_block_size, min_block_rows, max_block_rows);
  }

  /// `whole` has the rows of `shares`. It needs its columns only for `on_block`.
  void add(Batch whole, std::vector<Partitioner::Share> shares, uint64_t bytes) {
    rows_ += whole.rows;
    if (options_.on_block) in_order_.push_back(std::move(whole));
    for (Partitioner::Share& share : shares) {
      const auto [entry, is_new] = places_.try_emplace(share.id, block_.size());
      if (is_new) block_.push_back({{std::move(share.id), partitioner_.label_of(share.key)}, {}});
      block_[entry->second].batches.push_back(std::move(share.rows));
    }
    partitioner_.check_count(block_.size());
    bytes_ += bytes;
    if (rows_ >= row_limit_ || bytes_ >= byte_limit_) write_block(false);
  }

  [[nodiscard]] std::vector<NewPart> finish() {
    write_block(true);
    std::erase_if(parts_, [](const NewPart& part) { return part.written.size.rows == 0; });
    return std::move(parts_);
  }

 private:
  struct Partition {
    PartitionName name;
    std::vector<Batch> batches;
  };

  using Parts = std::vector<NewPart>;

  [[nodiscard]] Parts encode(std::vector<Partition> block, uint64_t rows) const {
    QueryControl& control = context_.resources().control;
    const Workers workers = rows < parallel_rows ? Workers() : context_.resources().workers;
    Parts parts(block.size());
    workers.run(block.size(), [&](size_t index, size_t) {
      const Partition partition = std::move(block[index]);
      const auto write = [&](ByteSink& out) {
        return write_part(partition.batches, {.layout = *table_.layout,
                                              .out = out,
                                              .workers = workers,
                                              .control = control,
                                              .folds = context_.settings().optimize_on_insert});
      };
      const size_t memory_limit = logged_bytes_ < max_logged_bytes ? small_part_bytes : 0;
      const WrittenPart written = context_.store_of(table_).write(Effort::light, memory_limit, write);
      if (written.in_memory()) logged_bytes_ += written.size.bytes;
      control.written_bytes += written.size.plain_bytes;
      parts[index] = {table_.id, partition.name, written, table_.layout};
    });
    control.written_rows += rows;
    return parts;
  }

  /// Reading the input keeps few cores busy, so with memory to spare it goes on while a block is encoded.
  [[nodiscard]] bool may_overlap() const {
    constexpr size_t spare_blocks = 16;
    const Resources resources = context_.resources();
    return resources.workers.count() > 1 && resources.control.memory.has_room(spare_blocks * bytes_);
  }

  void write_block(bool is_last) {
    if (encoding_.valid()) parts_.append_range(encoding_.get());
    auto work = [this, block = std::exchange(block_, {}), rows = std::exchange(rows_, 0)]() mutable {
      return encode(std::move(block), rows);
    };
    if (!is_last && may_overlap()) {
      encoding_ = std::async(std::launch::async, [own = std::move(work), account = MemoryScope::current()]() mutable {
        const MemoryScope memory(account);
        return own();
      });
    } else {
      parts_.append_range(work());
    }
    places_.clear();
    bytes_ = 0;
    if (!in_order_.empty()) options_.on_block(std::exchange(in_order_, {}));
  }

  const Table& table_;
  const Partitioner& partitioner_;
  StatementContext& context_;
  const LoadOptions& options_;
  uint64_t row_limit_;
  uint64_t byte_limit_;

  std::vector<Partition> block_;
  std::vector<Batch> in_order_;
  std::map<std::string, size_t> places_;
  uint64_t rows_ = 0;
  uint64_t bytes_ = 0;

  std::vector<NewPart> parts_;
  std::atomic<uint64_t> own_logged_bytes_ = 0;
  std::atomic<uint64_t>& logged_bytes_;
  /// The block before. It is the last member, as its destructor waits for the thread that uses the others.
  std::future<Parts> encoding_;
};

/// `check` sees each batch of the plan first, on any thread.
std::vector<NewPart> load(const Table& table, std::vector<GivenColumn> given, const Plan& plan,
                          StatementContext& context, const LoadOptions& options,
                          const std::function<void(const Batch&)>& check = {}) {
  const RowCompleter completer(table, std::move(given), context.plan_context());
  const Partitioner partitioner(table, context.settings());
  BlockWriter writer(table, partitioner, context, options);
  const bool discards = table.engine() == "Null" || table.kafka;
  const bool may_be_filtered = plan.as<step::Read>() == nullptr;
  execute(plan, context.resources(), [&](const Batch& input) -> Delivery {
    if (check) check(input);
    Batch rows = completer.complete(input);
    if (discards && !options.on_block) return [] {};
    if (may_be_filtered && rows.rows < sparse_batch_rows) {
      for (Vector& column : rows.columns) column = column.compact();
    }
    auto shares = discards ? std::vector<Partitioner::Share>() : partitioner.split(rows);
    const uint64_t bytes = rows.byte_size();
    if (!options.on_block) rows.columns.clear();
    auto sums = options.digest == nullptr ? Buffer<uint64_t>() : InsertDigest::checksum_rows(input, plan.schema);
    return [&, rows = std::move(rows), shares = std::move(shares), sums = std::move(sums), bytes]() mutable {
      if (options.digest != nullptr) options.digest->add(sums);
      writer.add(std::move(rows), std::move(shares), bytes);
    };
  });
  return writer.finish();
}

}  // namespace

std::vector<NewPart> load_query(const Table& table, std::span<const size_t> columns, const Plan& plan,
                                StatementContext& context, const LoadOptions& options) {
  if (plan.schema.size() != columns.size()) {
    throw Error(ErrorCode::number_of_columns_doesnt_match, "The query gives {} columns, but {} are to be inserted",
                plan.schema.size(), columns.size());
  }
  std::vector<GivenColumn> given;
  std::vector<size_t> without_nulls;
  for (size_t i = 0; i < columns.size(); ++i) {
    const TableColumn& column = table.columns[columns[i]];
    const ExpressionPtr source = make_column(i, plan.schema[i].type, plan.schema[i].name);
    try {
      given.push_back({columns[i], make_conversion(source, column.type, Conversion::store, context.bind())});
    } catch (const Error& error) {
      throw error.at("Column " + quoted_name(column.name));
    }
    if (!source->type.nullable() || column.type.nullable()) continue;
    if (!context.settings().insert_null_as_default) without_nulls.push_back(i);
    if (column.default_expr) given.back().omitted = make_call("isNull", {source}, context.bind());
  }
  return load(table, std::move(given), plan, context, options, [&](const Batch& batch) {
    for (const size_t i : without_nulls) {
      if (Selection::where(batch.columns[i].null_marks()).count() == 0) continue;
      throw Error(ErrorCode::cannot_insert_null_in_ordinary_column, "Cannot insert NULL into column {}",
                  quoted_name(table.columns[columns[i]].name));
    }
  });
}

std::vector<NewPart> load_data(const Table& table, std::span<const size_t> columns, const Format& format,
                               ByteSource& data, StatementContext& context, const LoadOptions& options) {
  InputOptions input = context.input_options();
  Schema schema;
  std::vector<GivenColumn> given;
  for (size_t i = 0; i < columns.size(); ++i) {
    const TableColumn& column = table.columns[columns[i]];
    schema.push_back({column.name, column.type});
    given.push_back({columns[i], make_column(i, column.type)});
    if (!column.default_expr || !context.settings().input_format_defaults_for_omitted_fields) continue;
    given.back().omitted = make_column(columns.size() + input.track_omitted.size(), TypeId::uint8);
    input.track_omitted.push_back(i);
  }
  Plan plan{.schema = schema};
  plan.schema.resize(schema.size() + input.track_omitted.size(), {"omitted", TypeId::uint8});
  plan.step = step::Read{.name = std::string(format.name), .open = [&](QueryControl&) {
                           return read_format(format, data, std::move(schema), std::move(input));
                         }};
  return load(table, std::move(given), plan, context, options);
}

void drain_data(StatementContext& context) {
  std::array<char, 512> ignored{};
  while (context.io().data != nullptr && context.io().data->read(ignored) > 0) {
  }
}

std::vector<size_t> ordinary_columns(const Table& table) {
  std::vector<size_t> columns;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (table.columns[i].is_ordinary()) columns.push_back(i);
  }
  return columns;
}

}  // namespace stoa
