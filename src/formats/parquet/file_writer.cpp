#include <charconv>
#include <map>

#include "formats/parquet/chunk_writer.h"
#include "formats/writer.h"
#include "stoa/base/text.h"
#include "stoa/columns/selection.h"

namespace stoa::parquet {
namespace {

/// A row group ends early when it holds this much, compressed.
constexpr size_t max_group_bytes = size_t{128} << 20;
/// Rows wait until there are enough to share their columns out among the workers.
constexpr size_t max_waiting_bytes = size_t{8} << 20;

/// The levels of the values of a field, and of the empty lists above it.
struct Entries {
  Buffer<uint8_t> definitions;
  Buffer<uint8_t> repetitions;
};

/// The entries of the elements of `lists`, which has a row for each of `outer` that is there.
Entries entries_in(const Vector& lists, const Entries& outer, Levels levels) {
  const Levels inner = levels.in_list();
  const uint32_t* offset = lists.offsets().data();
  Entries entries;
  for (size_t i = 0; i < outer.definitions.size(); ++i) {
    const bool is_there = outer.definitions[i] == levels.definition;
    const size_t size = is_there ? offset[1] - offset[0] : 0;
    if (is_there) ++offset;
    const size_t end = entries.definitions.size() + std::max<size_t>(size, 1);
    entries.definitions.resize(end, size == 0 ? outer.definitions[i] : inner.definition);
    entries.repetitions.push_back(outer.repetitions[i]);
    entries.repetitions.resize(end, inner.repetition);
  }
  return entries;
}

PageOptions page_options_of(const Settings& settings) {
  using enum Codec;
  static const std::map<std::string, Codec> codecs{{"none", none},     {"snappy", snappy}, {"gzip", gzip},
                                                   {"brotli", brotli}, {"zstd", zstd},     {"lz4", lz4}};
  const std::string name = to_lower(settings.text("output_format_parquet_compression_method"));
  if (!codecs.contains(name)) {
    throw Error(ErrorCode::bad_arguments, "Parquet cannot be compressed with {}", stoa::quoted_text(name))
        .with_hint("Use zstd, snappy, lz4, gzip, brotli or none.");
  }
  return {codecs.at(name), settings.flag("output_format_parquet_write_checksums")};
}

uint64_t group_rows_of(const Settings& settings) {
  const uint64_t rows = settings.number("output_format_parquet_row_group_size");
  if (rows == 0) throw Error(ErrorCode::bad_arguments, "output_format_parquet_row_group_size cannot be 0");
  return rows;
}

class FileWriter final : public FormatWriter {
 public:
  FileWriter(Output output, const Settings& settings)
      : output_(std::move(output)), group_rows_(group_rows_of(settings)), pages_(page_options_of(settings)) {
    footer_.elements.push_back({.name = "schema", .children = static_cast<uint32_t>(output_.schema.size())});
    for (const Field& field : output_.schema) {
      first_leaves_.push_back(leaves_.size());
      try {
        declare(field.name, field.type, {}, 1);
      } catch (const Error& error) {
        throw error.at("Column " + quoted_name(field.name));
      }
    }
  }

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override {
    EncodedChunk chunk{.rows = batch.rows, .batch = batch};
    for (Vector& column : chunk.batch.columns) column = column.flatten_deep();
    return chunk;
  }

  void write(EncodedChunk chunk) override {
    for (size_t done = 0, rows = 0; done < chunk.rows; done += rows) {
      rows = std::min<uint64_t>({chunk.rows - done, batch_rows, group_rows_ - rows_});
      waiting_bytes_ += waiting_.emplace_back(chunk.batch.slice(done, rows)).byte_size();
      rows_ += rows;
      if (rows_ < group_rows_ && waiting_bytes_ < max_waiting_bytes) continue;
      add_waiting();
      size_t bytes = 0;
      for (const ChunkWriter& column : chunks_) bytes += column.size();
      if (rows_ == group_rows_ || bytes >= max_group_bytes) end_group();
    }
  }

  void finish(const OutputStatistics& /*statistics*/) override {
    add_waiting();
    end_group();
    output_.sink->write(footer_bytes(footer_));
  }

 private:
  struct Leaf {
    Element element;
    Type type;
    Levels levels;
  };

  /// Adds a field to the schema. Only leaves are optional, as only scalars are Nullable.
  void declare(const std::string& name, const Type& type, Levels levels, size_t depth) {
    if (depth > max_nesting) throw Error(ErrorCode::too_deep_recursion, "Its type is nested too deep for Parquet");
    std::vector<Element>& elements = footer_.elements;
    if (type.id() == TypeId::array) {
      elements.push_back({.name = name, .children = 1, .annotation = {Meaning::list}});
      elements.push_back({.name = "list", .repetition = Repetition::repeated, .children = 1});
      declare("element", type.element(), levels.in_list(), depth + 2);
    } else if (type.id() == TypeId::map) {
      elements.push_back({.name = name, .children = 1, .annotation = {Meaning::map}});
      elements.push_back({.name = "key_value", .repetition = Repetition::repeated, .children = 2});
      declare("key", type.element().children()[0], levels.in_list(), depth + 2);
      declare("value", type.element().children()[1], levels.in_list(), depth + 2);
    } else if (type.id() == TypeId::tuple && !type.children().empty()) {
      elements.push_back({.name = name, .children = static_cast<uint32_t>(type.children().size())});
      for (size_t i = 0; i < type.children().size(); ++i) {
        declare(type.member_names().empty() ? std::to_string(i + 1) : type.member_names()[i], type.children()[i],
                levels, depth + 1);
      }
    } else {
      elements.push_back(leaf_for(type));
      elements.back().name = name;
      if (type.nullable()) ++levels.definition;
      leaves_.push_back({elements.back(), type.bare(), levels});
    }
  }

  void add_waiting() {
    if (waiting_.empty()) return;
    for (const Leaf& leaf : std::span(leaves_).subspan(chunks_.size())) {
      chunks_.emplace_back(leaf.element, leaf.type, leaf.levels, pages_);
    }
    output_.workers.run(output_.schema.size(), [&](size_t column, size_t) {
      for (const Batch& batch : waiting_) {
        const Entries rows{Buffer<uint8_t>(batch.rows, 0), Buffer<uint8_t>(batch.rows, 0)};
        size_t leaf = first_leaves_[column];
        shred(output_.schema[column].type, batch.columns[column], rows, {}, leaf);
      }
    });
    waiting_.clear();
    waiting_bytes_ = 0;
  }

  /// Passes `values` to the chunks from `leaf` on, and moves that past them.
  void shred(const Type& type, const Vector& values, const Entries& entries, Levels levels, size_t& leaf) {
    if (type.physical() == Physical::array) {
      shred(type.element(), values.elements(), entries_in(values, entries, levels), levels.in_list(), leaf);
    } else if (type.physical() == Physical::tuple) {
      for (size_t i = 0; i < type.children().size(); ++i) {
        shred(type.children()[i], values.children()[i], entries, levels, leaf);
      }
    } else {
      add_scalars(type, values, entries, levels, chunks_[leaf++]);
    }
  }

  void add_scalars(const Type& type, Vector values, const Entries& entries, Levels levels, ChunkWriter& chunk) const {
    Buffer<uint8_t> definitions{std::span(entries.definitions)};
    if (type.nullable()) {
      size_t row = 0;
      for (uint8_t& level : definitions) {
        if (level == levels.definition && !values.is_null(row++)) ++level;
      }
      values = values.without_nulls().filter(Selection::where(values.null_marks()).inverted());
    }
    if (type.is_enum() || type.id() == TypeId::json) values = to_strings(type, values, output_.text);
    chunk.add(values, definitions, entries.repetitions);
  }

  void end_group() {
    if (offset_ == 0) {
      output_.sink->write(magic);
      offset_ = magic.size();
    }
    if (rows_ == 0) return;
    RowGroup& group = footer_.row_groups.emplace_back(RowGroup{.rows = std::exchange(rows_, 0)});
    for (ChunkWriter& chunk : chunks_) {
      offset_ += group.chunks.emplace_back(chunk.finish(offset_, *output_.sink)).stored_bytes;
    }
    chunks_.clear();
  }

  Output output_;
  uint64_t group_rows_;
  PageOptions pages_;
  Footer footer_;
  std::vector<Leaf> leaves_;
  /// Of each column.
  std::vector<size_t> first_leaves_;
  uint64_t offset_ = 0;

  // The row group that is being filled.
  std::deque<ChunkWriter> chunks_;
  std::vector<Batch> waiting_;
  size_t waiting_bytes_ = 0;
  uint64_t rows_ = 0;
};

}  // namespace
}  // namespace stoa::parquet

namespace stoa {

std::unique_ptr<FormatWriter> parquet_writer(Output output, const Settings& settings) {
  return std::make_unique<parquet::FileWriter>(std::move(output), settings);
}

}  // namespace stoa
