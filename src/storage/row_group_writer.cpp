#include "storage/row_group_writer.h"

#include <numeric>

#include "stoa/base/text.h"
#include "stoa/columns/runs.h"
#include "stoa/columns/sort.h"
#include "stoa/encoding/column_writer.h"
#include "stoa/functions/evaluator.h"
#include "storage/projection.h"
#include "storage/skip_index.h"

namespace stoa {
namespace {

/// Handing columns of fewer rows to other threads costs more than it saves.
constexpr size_t least_parallel_rows = 4096;

struct Footprint {
  uint64_t plain_bytes = 0;
  uint64_t working_bytes = 0;
};

Footprint footprint_of(const Vector& values) {
  Footprint result;
  if (values.is_coded()) {
    const size_t entries = values.dictionary().size();
    const size_t entry_bytes = values.dictionary().slice(0, entries).byte_size();
    result.plain_bytes = entry_bytes * values.size() / std::max<size_t>(entries, 1);
    result.working_bytes = entry_bytes + values.byte_size();
  } else if (is_scalar(values.physical())) {
    result.plain_bytes = result.working_bytes = values.byte_size();
  } else if (values.physical() == Physical::array) {
    result.plain_bytes = result.working_bytes = values.offsets().size_bytes();
  }
  for (const Vector& child : values.children()) {
    const Footprint of_child = footprint_of(child);
    result.plain_bytes += of_child.plain_bytes;
    result.working_bytes += of_child.working_bytes;
  }
  return result;
}

/// Calls `visit` with the signature of each index and projection, and with the columns that it reads.
void for_each_derived(const PartLayout& layout, const std::function<void(uint64_t, std::span<const size_t>)>& visit) {
  for (const SkipIndex& index : layout.indexes) visit(index.signature, used_columns(index.expressions));
  for (const Projection& projection : layout.projections) visit(projection.signature, projection.inputs);
}

/// The columns that are read by those that `group` lacks, rising.
std::vector<size_t> inputs_of_missing(const PartLayout& layout, const RowGroup& group) {
  std::vector<size_t> columns;
  for_each_derived(layout, [&](uint64_t signature, std::span<const size_t> inputs) {
    if (!group.derived.contains(signature)) std::ranges::copy(inputs, std::back_inserter(columns));
  });
  std::ranges::sort(columns);
  return columns;
}

void check_signs(const Batch& rows, const PartLayout& layout) {
  if (!layout.folding.sign) return;
  const int8_t other = layout.folding.kind == Folding::Kind::replacing ? 0 : -1;
  const Vector signs = rows.columns[*layout.folding.sign].flatten();
  const std::span<const int8_t> values = signs.values<int8_t>();
  const auto bad = std::ranges::find_if(values, [&](int8_t sign) { return sign != 1 && sign != other; });
  if (bad == values.end()) return;
  throw Error(ErrorCode::incorrect_data, "Column {} must be {} or 1, not {}",
              quoted_name(layout.columns[*layout.folding.sign].name), other,
              signs.value(bad - values.begin()).as<int>());
}

/// Those of `order` that are `live`. `starts`, if there are any, are brought into line with them.
Buffer<uint32_t> live_rows(std::span<const uint32_t> order, std::span<const uint8_t> live, Buffer<uint8_t>& starts) {
  Buffer<uint32_t> kept;
  uint8_t starts_key = 0;
  for (size_t place = 0; place < order.size(); ++place) {
    if (!starts.empty()) starts_key |= starts[place];
    if (live[order[place]] == 0) continue;
    if (!starts.empty()) starts[kept.size()] = std::exchange(starts_key, 0);
    kept.push_back(order[place]);
  }
  return kept;
}

}  // namespace

RowGroupWriter::RowGroupWriter(const PartTarget& target)
    : target_(target),
      footer_{.granule_rows = target.layout.granule_rows, .key = key_signature(target.layout), .folded = target.folds},
      body_(target.out) {
  for (const StoredColumn& column : target.layout.columns) {
    footer_.columns.push_back({.id = column.id, .type = column.type.name()});
  }
}

Buffer<uint32_t> RowGroupWriter::write(const UnsortedRows& input) {
  const PartLayout& layout = target_.layout;
  const Workers workers = input.rows < least_parallel_rows ? Workers() : target_.workers;
  const auto fetch = [&](size_t column) {
    target_.control.check();
    return join_for_writing(input.fetch(column), workers);
  };

  std::vector<ExpressionPtr> key_expressions = layout.sorting_key;
  std::ranges::copy(computed_keys(layout), std::back_inserter(key_expressions));
  const std::vector<size_t> key_columns = used_columns(key_expressions);
  Batch fetched{.columns = std::vector<Vector>(layout.columns.size()), .rows = input.rows};
  workers.run(key_columns.size(), [&](size_t i, size_t) { fetched.columns[key_columns[i]] = fetch(key_columns[i]); });

  Batch keys = Evaluator(std::move(key_expressions)).evaluate(fetched);
  std::vector<SortColumn> sort_columns;
  for (size_t i = 0; i < layout.sorting_key.size(); ++i) sort_columns.push_back({.values = keys.columns[i]});
  Buffer<uint32_t> taken = sort_rows(std::exchange(sort_columns, {}), input.rows, workers);
  const auto values_of = [&](size_t i) {
    return std::ranges::binary_search(key_columns, i) ? fetched.columns[i] : fetch(i);
  };
  const bool folds = target_.folds && layout.folding.kind != Folding::Kind::none;
  Buffer<uint8_t> starts;
  if (folds) {
    const Batch sorted = Batch{.columns = {keys.columns.begin(), keys.columns.begin() + std::ssize(layout.sorting_key)},
                               .rows = keys.rows}
                             .take(taken);
    starts = mark_changes(sorted.columns, sorted.rows);
  }
  if (input.stop_row) {
    size_t end = std::ranges::find(taken, *input.stop_row) - taken.begin();
    while (folds && starts[end] == 0) --end;
    taken.resize(end);
  }
  FoldedRows folded{.rows = input.live.empty() ? Buffer<uint32_t>() : live_rows(taken, input.live, starts)};
  std::span<const uint32_t> order = input.live.empty() ? taken : folded.rows;
  if (folds) {
    folded = fold_rows(layout.folding, FoldPurpose::merge, order, {starts.data(), order.size()}, values_of);
    order = folded.rows;
  }
  if (order.empty()) return taken;
  const bool reordered = order.size() < input.rows || !std::ranges::is_sorted(order);
  const bool loses_rows = order.size() < taken.size();

  RowGroup group{.rows = order.size(), .columns = std::vector<ColumnChunk>(layout.columns.size())};
  write_keys(std::exchange(keys, {}), order, group);

  const std::vector<size_t> derived_inputs = inputs_of_missing(layout, group);
  Batch written{.columns = std::vector<Vector>(layout.columns.size()), .rows = group.rows};

  // The slowest columns start first, so that the workers end together.
  std::vector<size_t> columns(layout.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::sort(columns, {}, [&](size_t i) { return std::pair(is_number(layout.columns[i].type.physical()), i); });
  workers.run(columns.size(), [&](size_t task, size_t) {
    const size_t i = columns[task];
    const auto computed = folded.columns.find(i);
    const bool is_computed = computed != folded.columns.end();
    Vector values = is_computed ? std::move(computed->second) : values_of(i);
    fetched.columns[i] = {};
    if (reordered && !is_computed) values = values.take(order);
    // What was deleted must not stay behind in a dictionary.
    if (is_computed || loses_rows) values = join_for_writing({&values, 1});
    target_.control.check();
    group.columns[i] = write_chunk(layout.columns[i], values);
    if (std::ranges::binary_search(derived_inputs, i)) written.columns[i] = std::move(values);
  });
  write_derived(written, group, workers);
  footer_.groups.push_back(std::move(group));
  return taken;
}

void RowGroupWriter::copy(const CopiedRows& input) {
  const auto copied = [&](Extent extent) { return append(input.file.bytes(extent)); };
  RowGroup group{.rows = input.group.rows, .columns = std::vector<ColumnChunk>(target_.layout.columns.size())};
  for (const Extent extent : input.group.key_zones) group.key_zones.push_back(copied(extent));
  group.first_keys = copied(input.group.first_keys);
  const Workers workers = group.rows < least_parallel_rows ? Workers() : target_.workers;
  for_each_derived(target_.layout, [&](uint64_t signature, std::span<const size_t> inputs) {
    const auto known = input.group.derived.find(signature);
    // The same signature in a part of another table may speak of other columns.
    const auto is_same = [&](size_t column) {
      const ColumnChunk* chunk = input.unchanged(column);
      return chunk != nullptr && chunk == input.file.find_chunk(input.group, target_.layout.columns[column].id);
    };
    if (known != input.group.derived.end() && std::ranges::all_of(inputs, is_same))
      group.derived[signature] = copied(known->second);
  });
  const std::vector<size_t> derived_inputs = inputs_of_missing(target_.layout, group);
  Batch written{.columns = std::vector<Vector>(group.columns.size()), .rows = group.rows};
  workers.run(group.columns.size(), [&](size_t i, size_t) {
    target_.control.check();
    const ColumnChunk* chunk = input.unchanged(i);
    const bool is_input = std::ranges::binary_search(derived_inputs, i);
    const Vector values = chunk == nullptr || is_input ? input.fetch(i) : Vector();
    if (is_input) written.columns[i] = values;
    group.columns[i] = chunk == nullptr ? write_chunk(target_.layout.columns[i], values)
                                        : ColumnChunk{.values = copied(chunk->values),
                                                      .zones = copied(chunk->zones),
                                                      .working_bytes = chunk->working_bytes,
                                                      .plain_bytes = chunk->plain_bytes};
  });
  write_derived(written, group, workers);
  footer_.groups.push_back(std::move(group));
}

/// Adds the indexes and projections that `group` lacks.
void RowGroupWriter::write_derived(const Batch& rows, RowGroup& group, const Workers& workers) {
  const auto add = [&](const auto& derived, std::string_view kind, const auto& encode) {
    if (group.derived.contains(derived.signature)) return;
    target_.control.check();
    try {
      group.derived[derived.signature] = append(encode());
    } catch (const Error& error) {
      throw error.at(fmt::format("The {} {}", kind, quoted_name(derived.name)));
    }
  };
  for (const SkipIndex& index : target_.layout.indexes) {
    add(index, "index", [&] { return encode_index(index, rows, footer_.granule_rows, workers); });
  }
  for (const Projection& projection : target_.layout.projections) {
    add(projection, "projection", [&] { return encode_projection(projection, rows, target_); });
  }
}

/// `keys` has the sorting key and then the computed keys, unsorted.
void RowGroupWriter::write_keys(const Batch& keys, std::span<const uint32_t> order, RowGroup& group) {
  const size_t key_size = target_.layout.sorting_key.size();
  std::string bytes;
  for (size_t i = key_size; i < keys.columns.size(); ++i) {
    write_zones(keys.columns[i].take(order).flatten(), footer_.granule_rows, bytes);
    group.key_zones.push_back(append(std::exchange(bytes, {})));
  }
  Buffer<uint32_t> first_rows;
  for (size_t row = 0; row < order.size(); row += footer_.granule_rows) first_rows.push_back(order[row]);
  const Vector key =
      Vector::tuple({keys.columns.begin(), keys.columns.begin() + static_cast<ptrdiff_t>(key_size)}, keys.rows);
  write_column(sorting_key_type(target_.layout), key.take(first_rows).flatten_deep(), {}, bytes);
  group.first_keys = append(bytes);
}

ColumnChunk RowGroupWriter::write_chunk(const StoredColumn& column, const Vector& values) {
  const Footprint footprint = footprint_of(values);
  std::string bytes;
  write_column(column.type, values,
               {.effort = target_.effort, .favour_size = column.favour_size, .workers = target_.workers}, bytes);
  const size_t values_size = bytes.size();
  if (column.type.is_string() || !column.type.is_bytes()) write_zones(values, footer_.granule_rows, bytes);
  const Extent both = append(bytes);
  return {.values = {.offset = both.offset, .size = values_size},
          .zones = {.offset = both.offset + values_size, .size = both.size - values_size},
          .working_bytes = footprint.working_bytes,
          .plain_bytes = footprint.plain_bytes};
}

Extent RowGroupWriter::append(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  const Extent extent{.offset = body_.size(), .size = bytes.size()};
  body_.write(bytes);
  return extent;
}

PartSize RowGroupWriter::finish() {
  PartSize size{.bytes = finish_part(footer_, body_, target_.out)};
  for (const RowGroup& group : footer_.groups) {
    size.rows += group.rows;
    size.granules += footer_.granules(group);
    for (const ColumnChunk& chunk : group.columns) size.plain_bytes += chunk.plain_bytes;
  }
  return size;
}

PartSize write_part(std::span<const Batch> batches, const PartTarget& target) {
  UnsortedRows input{.fetch = [&](size_t column) {
    std::vector<Vector> pieces;
    pieces.reserve(batches.size());
    for (const Batch& batch : batches) pieces.push_back(batch.columns[column]);
    return pieces;
  }};
  for (const Batch& batch : batches) {
    input.rows += batch.rows;
    check_signs(batch, target.layout);
  }
  RowGroupWriter writer(target);
  writer.write(input);
  return writer.finish();
}

}  // namespace stoa
