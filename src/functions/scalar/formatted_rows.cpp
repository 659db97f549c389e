#include "functions/call.h"
#include "functions/families.h"
#include "stoa/columns/builder.h"
#include "stoa/formats/format.h"

namespace stoa {
namespace {

template <bool keeps_line_end>
Binding bind_format_row(Call& call) {
  call.expect_count(2, SIZE_MAX);
  const Format format = Format::named(call.constant_string(0));
  const Syntax syntax = format.syntax;
  if (!format.writable() || syntax == Syntax::native || syntax > Syntax::markdown) {
    throw Error(ErrorCode::bad_arguments, "{} needs a format that writes a row at a time, and {} is none", call.name(),
                format.name);
  }
  Schema schema;
  for (size_t i = 1; i < call.size(); ++i)
    schema.push_back({.name = to_string(*call.argument(i)), .type = call.argument(i)->type});
  const auto run = [format, schema, settings = call.settings(), zone = &call.session_zone()](Arguments arguments,
                                                                                             size_t rows) {
    const Batch all{.columns = {arguments.begin() + 1, arguments.end()}, .rows = rows};
    VectorBuilder texts(TypeId::string);
    for (size_t row = 0; row < rows; ++row) {
      StringSink out;
      const std::unique_ptr<FormatWriter> writer = write_format(format, out, schema, settings, *zone);
      writer->write(writer->encode(all.slice(row, 1)));
      writer->finish({});
      std::string_view text = out.text();
      if (!keeps_line_end && text.ends_with('\n')) text.remove_suffix(1);
      texts.strings().push(text);
    }
    return texts.finish();
  };
  return Kernel{.type = TypeId::string, .run = run, .keeps_low_cardinality = false};
}

}  // namespace

void register_formatted_rows(FunctionRegistry& registry) {
  registry.add({.name = "formatRow",
                .doc = "`formatRow(format, x, ...)`: the values as one row of an output format.",
                .example = {.sql = "formatRow('CSV', 1, 'a')", .result = R"(1,"a"\n)"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_format_row<true>});
  registry.add({.name = "formatRowNoNewline",
                .doc = "As formatRow, without the line break at the end.",
                .example = {.sql = "formatRowNoNewline('CSV', 1, 'a')", .result = R"(1,"a")"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_format_row<false>});
}

}  // namespace stoa
