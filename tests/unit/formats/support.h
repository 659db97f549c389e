#pragma once

#include "base/throws_error.h"
#include "stoa/columns/value_text.h"
#include "stoa/formats/format.h"

namespace stoa {

inline Schema schema_of(const std::string& structure) {
  const Type tuple = Type::parse("Tuple(" + structure + ")");
  Schema schema;
  for (size_t i = 0; i < tuple.children().size(); ++i) schema.push_back({tuple.member_names()[i], tuple.children()[i]});
  return schema;
}

inline std::vector<Batch> read_all(std::string_view format, const Schema& schema, std::string_view text,
                                   const InputOptions& options = {}) {
  MemorySource input(text);
  const auto source = read_format(Format::named(format), input, schema, options);
  std::vector<Batch> batches;
  while (Morsel morsel = source->next()) morsel([&](Batch batch) { batches.push_back(std::move(batch)); });
  return batches;
}

inline std::string write_all(std::string_view format, const Schema& schema, const std::vector<Batch>& batches,
                             const Settings& settings = {}) {
  StringSink sink;
  const auto writer = write_format(Format::named(format), sink, schema, settings, TimeZone::utc());
  for (const Batch& batch : batches) writer->write(writer->encode(batch));
  writer->finish({});
  return sink.text();
}

/// The rows of `text` in the Values format, with the flags of omitted fields.
inline std::string load(std::string_view format, const std::string& structure, std::string_view text,
                        const InputOptions& options = {}) {
  Schema schema = schema_of(structure);
  const std::vector<Batch> batches = read_all(format, schema, text, options);
  schema.resize(schema.size() + options.track_omitted.size(), {"omitted", TypeId::uint8});
  return write_all("Values", schema, batches);
}

}  // namespace stoa
