#include <map>
#include <mutex>
#include <numeric>

#include "formats/inference.h"
#include "formats/parquet/column_plan.h"
#include "formats/reader.h"
#include "stoa/base/text.h"
#include "stoa/columns/packed.h"
#include "stoa/formats/parquet.h"

namespace stoa::parquet {
namespace {

/// About how many values a morsel decodes.
constexpr size_t slice_values = size_t{1} << 20;

/// An open file, and how the columns that are asked for come from it. Thread-safe.
struct File {
  File(std::shared_ptr<const SeekableInput> opened, const Target& target, const ParquetRequest& request)
      : input(std::move(opened)), footer(read_footer(*input)), nodes(target.schema.size()), plans(nodes.size()) {
    match(columns_of(footer), target);
    for (const size_t column : request.columns) plan(column, target);
    for (const ParquetRequest::Condition& condition : request.conditions) plan(condition.column, target);
  }

  void match(const std::vector<Node>& columns, const Target& target) {
    for (const Node& node : columns) {
      const size_t column = target.find(node.element.name);
      if (column == no_column) continue;
      if (!nodes[column] || node.element.name == target.schema[column].name) nodes[column] = node;
    }
    for (size_t column = 0; column < nodes.size(); ++column) {
      if (!nodes[column]) nodes[column] = find_nested(columns, target.schema[column].name);
    }
    if (std::ranges::none_of(nodes, &std::optional<Node>::has_value)) {
      throw Error(ErrorCode::incorrect_data, "None of its columns{} has the name of a column such as {}",
                  columns.empty() ? "" : fmt::format(", which start with {},", excerpt(columns[0].element.name)),
                  quoted_name(target.schema[0].name));
    }
  }

  void plan(size_t column, const Target& target) {
    try {
      if (nodes[column]) plans[column].emplace(*nodes[column], target.schema[column].type, target.options);
    } catch (const Error& error) {
      throw error.at("Column " + quoted_name(target.schema[column].name));
    }
  }

  std::shared_ptr<const SeekableInput> input;
  Footer footer;

  // For each column of the target, unless the file lacks it.
  std::vector<std::optional<Node>> nodes;
  std::vector<std::optional<ColumnPlan>> plans;
};

/// One column of one batch.
struct Piece {
  Vector values;
  Vector omitted;
};

/// A row group, cut into slices of rows that are a morsel each. A column decodes only from its start, so the morsel
/// that reaches it first decodes the slices before its own too, and leaves them for their morsels: these then follow
/// each other through the columns. Thread-safe.
class GroupReader {
 public:
  GroupReader(std::shared_ptr<const File> file, size_t index, const Target& target, std::span<const size_t> wanted)
      : file_(std::move(file)),
        index_(index),
        group_(file_->footer.row_groups[index]),
        target_(target),
        wanted_(wanted),
        columns_(wanted.size()) {
    size_t leaves = 0;
    for (const size_t column : wanted) leaves += file_->plans[column] ? file_->plans[column]->leaves().size() : 0;
    slice_rows_ = std::max<size_t>(slice_values / std::max<size_t>(leaves, 1) / batch_rows, 1) * batch_rows;
  }

  [[nodiscard]] size_t slices() const { return (group_.rows + slice_rows_ - 1) / slice_rows_; }

  void read(size_t slice, const BatchConsumer& consume) {
    std::vector<std::vector<Piece>> pieces;
    pieces.reserve(wanted_.size());
    for (size_t i = 0; i < wanted_.size(); ++i) pieces.push_back(take(i, slice));
    const std::vector<size_t> sizes = batch_sizes(slice);
    for (size_t i = 0; i < sizes.size(); ++i) {
      Batch batch{.rows = sizes[i]};
      for (std::vector<Piece>& column : pieces) batch.columns.push_back(std::move(column[i].values));
      for (const size_t column : target_.options.track_omitted) {
        batch.columns.push_back(pieces.at(std::ranges::find(wanted_, column) - wanted_.begin())[i].omitted);
      }
      consume(std::move(batch));
    }
  }

 private:
  struct Column {
    std::mutex mutex;
    std::vector<ChunkReader> chunks;
    size_t next_slice = 0;
    std::map<size_t, std::vector<Piece>> waiting;
    std::optional<Error> failure;
  };

  [[nodiscard]] std::vector<size_t> batch_sizes(size_t slice) const {
    const size_t rows = std::min<uint64_t>(slice_rows_, group_.rows - (slice * slice_rows_));
    std::vector<size_t> sizes(rows / batch_rows, batch_rows);
    if (rows % batch_rows != 0) sizes.push_back(rows % batch_rows);
    return sizes;
  }

  std::vector<Piece> take(size_t place, size_t slice) {
    Column& column = columns_[place];
    const std::scoped_lock lock(column.mutex);
    try {
      for (; column.next_slice <= slice && !column.failure; ++column.next_slice) {
        std::vector<Piece>& pieces = column.waiting[column.next_slice];
        for (const size_t rows : batch_sizes(column.next_slice)) pieces.push_back(decode(place, rows));
      }
    } catch (...) {
      column.failure =
          located(current_error(), fmt::format("Parquet {}, row group {}, column {}", file_->input->name(), index_ + 1,
                                               quoted_name(target_.schema[wanted_[place]].name)));
    }
    if (column.failure) throw Error(*column.failure);
    return std::move(column.waiting.extract(slice).mapped());
  }

  Piece decode(size_t place, size_t rows) {
    const Type& type = target_.schema[wanted_[place]].type;
    const std::optional<ColumnPlan>& plan = file_->plans[wanted_[place]];
    if (!plan) return {Vector::constant(type, Value::default_of(type), rows), Vector::constant(TypeId::uint8, 1, rows)};
    std::vector<ChunkReader>& chunks = columns_[place].chunks;
    for (const ColumnPlan::Leaf& leaf : plan->leaves().subspan(chunks.size())) {
      chunks.emplace_back(*leaf.node, leaf.type, *file_->input, group_.chunks[leaf.node->chunk], group_.rows);
    }
    std::vector<LeafRows> leaves;
    leaves.reserve(chunks.size());
    for (ChunkReader& chunk : chunks) leaves.push_back(chunk.read(rows));
    Piece piece{.values = plan->assemble(leaves)};
    if (target_.options.track_omitted.empty()) return piece;
    const bool null_is_omitted =
        file_->nodes[wanted_[place]]->kind == Node::Kind::leaf && !type.nullable() && !is_tagged(type);
    piece.omitted = null_is_omitted ? leaves[0].values.null_marks() : Vector::constant(TypeId::uint8, 0, rows);
    return piece;
  }

  std::shared_ptr<const File> file_;
  size_t index_;
  const RowGroup& group_;
  const Target& target_;
  std::span<const size_t> wanted_;
  std::vector<Column> columns_;
  size_t slice_rows_ = 0;
};

class FileSource final : public BatchSource {
 public:
  using Open = std::function<std::shared_ptr<const SeekableInput>()>;

  FileSource(Open open, Schema schema, InputOptions options, ParquetRequest request)
      : open_(std::move(open)), target_(std::move(schema), std::move(options)), request_(std::move(request)) {}

  Morsel next() override {
    if (open_) start(std::exchange(open_, {})());
    if (file_ && (!group_ || next_slice_ == group_->slices())) next_group();
    if (!group_) return {};
    return [group = group_, slice = next_slice_++](const BatchConsumer& consume) { group->read(slice, consume); };
  }

 private:
  void start(const std::shared_ptr<const SeekableInput>& input) {
    if (!input) return;
    try {
      file_ = std::make_shared<const File>(input, target_, request_);
    } catch (const Error& error) {
      throw error.at("Parquet " + input->name());
    }
  }

  void next_group() {
    group_.reset();
    next_slice_ = 0;
    const std::vector<RowGroup>& groups = file_->footer.row_groups;
    while (next_group_ < groups.size() && !may_match(groups[next_group_])) ++next_group_;
    if (next_group_ == groups.size()) return file_.reset();
    group_ = std::make_shared<GroupReader>(file_, next_group_++, target_, request_.columns);
  }

  [[nodiscard]] bool may_match(const RowGroup& group) const {
    return std::ranges::all_of(request_.conditions, [&](const ParquetRequest::Condition& condition) {
      const std::optional<ColumnPlan>& plan = file_->plans[condition.column];
      return !plan || plan->may_have(group.chunks, condition.ranges);
    });
  }

  Open open_;
  Target target_;
  ParquetRequest request_;
  std::shared_ptr<const File> file_;
  std::shared_ptr<GroupReader> group_;
  size_t next_group_ = 0;
  size_t next_slice_ = 0;
};

}  // namespace
}  // namespace stoa::parquet

namespace stoa {

ParquetRequest ParquetRequest::all_of(const Schema& schema) {
  ParquetRequest request{.columns = std::vector<size_t>(schema.size())};
  std::iota(request.columns.begin(), request.columns.end(), 0);
  return request;
}

Schema parquet_schema(const SeekableInput& input) {
  return inferred("Parquet " + input.name(), [&] {
    Schema schema;
    for (const parquet::Node& column : parquet::columns_of(parquet::read_footer(input))) {
      try {
        schema.push_back({column.element.name, type_of(column)});
      } catch (const Error& error) {
        throw error.at("Column " + quoted_name(column.element.name));
      }
    }
    if (schema.empty()) throw Error(ErrorCode::incorrect_data, "It has no columns");
    return schema;
  });
}

std::unique_ptr<BatchSource> read_parquet(std::function<std::shared_ptr<const SeekableInput>()> open, Schema schema,
                                          InputOptions options, ParquetRequest request) {
  return std::make_unique<parquet::FileSource>(std::move(open), std::move(schema), std::move(options),
                                               std::move(request));
}

}  // namespace stoa
