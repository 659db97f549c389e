#include "storage/skip_index.h"

#include <bit>
#include <cmath>

#include "stoa/base/bytes.h"
#include "stoa/columns/hash.h"
#include "stoa/columns/runs.h"
#include "stoa/columns/sort.h"
#include "stoa/encoding/column_writer.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

unsigned probes_of(const SkipIndex& index) {
  return static_cast<unsigned>(std::clamp(std::ceil(-std::log2(index.false_positive_rate)), 1.0, 20.0));
}

/// Calls `visit` with each of a term's bits in a filter of `bytes` bytes, while it returns true.
template <typename Visit>
bool all_bits(uint64_t term, size_t bytes, unsigned probes, const Visit& visit) {
  const uint64_t step = std::rotl(term, 32) | 1;
  for (unsigned i = 0; i < probes; ++i, term += step) {
    const auto bit = static_cast<uint64_t>((static_cast<UInt128>(term) * (8 * bytes)) >> 64);
    if (!visit(bit / 8, static_cast<uint8_t>(1 << (bit % 8)))) return false;
  }
  return true;
}

/// It takes as many bits as its terms need.
std::string make_filter(const SkipIndex& index, const Vector& values) {
  constexpr size_t least_bytes = 8;
  Buffer<uint64_t> terms;
  add_terms(index, values, terms);
  sort_words(terms);
  terms.resize(std::unique(terms.begin(), terms.end()) - terms.begin());
  const unsigned probes = probes_of(index);
  std::string filter(least_bytes + (terms.size() * probes * 3 / 16), '\0');
  for (const uint64_t term : terms) {
    all_bits(term, filter.size(), probes, [&](size_t byte, uint8_t bit) {
      filter[byte] = static_cast<char>(filter[byte] | bit);
      return true;
    });
  }
  return filter;
}

/// The end of each filter as a u64, then the filters.
std::string encode_filters(const SkipIndex& index, const Vector& values, size_t granule_rows, const Workers& workers) {
  std::vector<std::string> filters((values.size() + granule_rows - 1) / granule_rows);
  workers.run(filters.size(), [&](size_t granule, size_t) {
    const size_t begin = granule * granule_rows;
    filters[granule] = make_filter(index, values.slice(begin, std::min(granule_rows, values.size() - begin)));
  });
  std::string bytes;
  uint64_t end = 0;
  for (const std::string& filter : filters) ByteWriter(bytes).put(end += filter.size());
  for (const std::string& filter : filters) bytes += filter;
  return bytes;
}

Type sets_type(const SkipIndex& index) {
  std::vector<Type> types;
  types.reserve(index.expressions.size());
  for (const ExpressionPtr& expression : index.expressions) types.push_back(expression->type);
  return Type::array(Type::tuple(std::move(types)));
}

std::string encode_sets(const SkipIndex& index, const Batch& values, size_t granule_rows) {
  Buffer<uint32_t> rows;
  Buffer<uint32_t> offsets(1, 0);
  for (size_t begin = 0; begin < values.rows; begin += granule_rows) {
    const Batch granule = values.slice(begin, std::min(granule_rows, values.rows - begin));
    // Floats that sort as equal can differ, as 0 and -0 do.
    const Vector keys = serialize_rows(sets_type(index).element(), Vector::tuple(granule.columns, granule.rows));
    const SortColumn column{.values = keys};
    const Buffer<uint32_t> order = sort_rows({&column, 1}, granule.rows);
    const Selection distinct(mark_changes(std::array{keys.take(order)}, granule.rows));
    if (index.size == 0 || distinct.count() <= index.size) {
      for (const uint32_t place : distinct.rows()) rows.push_back(begin + order[place]);
    }
    offsets.push_back(rows.size());
  }
  const Vector sets = Vector::array(std::move(offsets), Vector::tuple(values.take(rows).columns, rows.size()));
  std::string bytes;
  write_column(sets_type(index), join_for_writing({&sets, 1}), {}, bytes);
  return bytes;
}

std::optional<EncodedColumn> section_of(const SkipIndex& index, size_t place, const GroupReader& group) {
  std::optional<EncodedColumn> stored = group.derived(index.signature);
  if (!stored) return std::nullopt;
  for (size_t i = 0; i < place; ++i) std::ignore = stored->bytes.take_section();
  stored->bytes = stored->bytes.take_section();
  return stored;
}

}  // namespace

std::string encode_index(const SkipIndex& index, const Batch& rows, size_t granule_rows, const Workers& workers) {
  const Batch values = Evaluator(index.expressions).evaluate(rows);
  std::string bytes;
  ByteWriter out(bytes);
  if (index.kind == SkipIndex::Kind::set) {
    out.put_string(encode_sets(index, values, granule_rows));
    return bytes;
  }
  for (size_t i = 0; i < values.columns.size(); ++i) {
    std::string section;
    if (index.kind != SkipIndex::Kind::minmax) {
      section = encode_filters(index, values.columns[i], granule_rows, workers);
    } else if (index.expressions[i]->kind == Expression::Kind::call) {
      write_zones(values.columns[i].flatten(), granule_rows, section);
    }
    out.put_string(section);
  }
  return bytes;
}

std::optional<Zones> index_zones(const SkipIndex& index, size_t place, const GroupReader& group) {
  std::optional<EncodedColumn> section = section_of(index, place, group);
  if (!section || section->bytes.size() == 0) return std::nullopt;
  return read_zones(index.expressions[place]->type.physical(), nullptr, std::move(*section));
}

std::optional<Vector> index_sets(const SkipIndex& index, const GroupReader& group) {
  std::optional<EncodedColumn> section = section_of(index, 0, group);
  if (!section) return std::nullopt;
  return ColumnReader::open(sets_type(index), std::move(*section))->read(0, group.granules(), nullptr).flatten_deep();
}

void test_filters(const SkipIndex& index, size_t place, const NeededTerms& needed, const GroupReader& group,
                  uint8_t bit, std::span<uint8_t> granules) {
  std::optional<EncodedColumn> section = section_of(index, place, group);
  if (!section) return;
  const std::string_view ends = section->bytes.take(granules.size() * sizeof(uint64_t)).view();
  const auto end_of = [&](size_t granule) { return load<uint64_t>(ends.data() + (granule * sizeof(uint64_t))); };
  const unsigned probes = probes_of(index);
  for (size_t granule = 0; granule < granules.size(); ++granule) {
    if ((granules[granule] & bit) == 0) continue;
    const uint64_t begin = granule == 0 ? 0 : end_of(granule - 1);
    const std::string_view filter = section->bytes.sub(begin, end_of(granule) - begin).view();
    const auto is_set = [&](size_t byte, uint8_t mask) { return filter.empty() || (filter[byte] & mask) != 0; };
    const auto has_all = [&](const std::vector<uint64_t>& terms) {
      return std::ranges::all_of(terms, [&](uint64_t term) { return all_bits(term, filter.size(), probes, is_set); });
    };
    if (std::ranges::none_of(needed, has_all)) granules[granule] &= static_cast<uint8_t>(~bit);
  }
}

}  // namespace stoa
