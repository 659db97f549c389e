// INSERT INTO FUNCTION.

#include <random>

#include "engine/loader.h"
#include "engine/shard_insertion.h"
#include "engine/statements.h"
#include "stoa/base/scope_exit.h"
#include "stoa/base/text.h"
#include "stoa/planner/path_pattern.h"
#include "stoa/planner/remote_call.h"
#include "stoa/planner/s3_call.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

/// A string or a bare word; "auto" if it is left out.
std::string text_argument(const sql::TableFunction& function, size_t index, StatementContext& context) {
  if (index >= function.arguments.size()) return "auto";
  if (const auto* word = function.arguments[index]->as<sql::Identifier>()) return word->full_name();
  const ExpressionPtr bound = bind_expression(*function.arguments[index], {}, context.bind(), &context);
  if (std::optional<std::string> text = evaluate_text(bound)) return std::move(*text);
  throw Error(ErrorCode::illegal_type_of_argument, "Argument {} of {} must be a string", index + 1, function.name);
}

TextReader texts_of(const sql::TableFunction& function, StatementContext& context) {
  return [&](const sql::ExprPtr& argument) {
    return text_argument({.name = function.name, .arguments = {argument}}, 0, context);
  };
}

Plan rows_to_insert(const sql::Insert& insert, const std::string& structure, StatementContext& context) {
  if (!insert.select) {
    ReadTable data = context.open_input(structure);
    return {.step = std::move(data.read), .schema = std::move(data.schema)};
  }
  Plan plan = plan_query(*insert.select, context.plan_context());
  if (structure == "auto") return plan;
  const Schema schema = parse_structure(structure);
  if (schema.size() != plan.schema.size()) {
    throw Error(ErrorCode::number_of_columns_doesnt_match, "The query gives {} columns, but {} are to be inserted",
                plan.schema.size(), schema.size());
  }
  for (size_t i = 0; i < schema.size(); ++i) plan.schema[i].name = schema[i].name;
  return conform(std::move(plan), schema, Conversion::store, context.bind());
}

void write_rows(const Plan& plan, const FileEncoding& encoding, ByteSink& out, StatementContext& context) {
  const std::unique_ptr<CompressingSink> sink = compressing(encoding.compression, out);
  const auto writer = write_format(encoding.format, *sink, plan.schema, context.settings(), context.bind().zone,
                                   context.resources().workers);
  execute(plan, context.resources(), [&](const Batch& batch) -> Delivery {
    context.resources().control.written_rows += batch.rows;
    return [&, chunk = writer->encode(batch)]() mutable { writer->write(std::move(chunk)); };
  });
  drain_data(context);
  writer->finish({});
  sink->finish();
}

void append_file(const std::string& from, const std::string& to) {
  constexpr size_t piece_bytes = 1 << 20;
  const std::unique_ptr<ByteSource> source = file_source(from);
  const std::unique_ptr<WritableFile> target = posix_file_system().open_file(to);
  Buffer<char> piece(piece_bytes);
  while (const size_t count = source->read(piece)) target->append({piece.data(), count});
}

/// The rows go to a file of their own first, so a query that fails changes nothing and one may read its target.
void insert_into_file(const sql::Insert& insert, const sql::TableFunction& function, StatementContext& context) {
  const auto argument = [&](size_t index) { return text_argument(function, index, context); };
  if (function.arguments.empty() || function.arguments.size() > 4) {
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "Table function file takes 1 to 4 arguments");
  }
  if (is_pattern(argument(0))) {
    throw Error(ErrorCode::database_access_denied, "The path {} is a pattern, which can only be read",
                stoa::quoted_text(argument(0)));
  }
  context.check_source("FILE");
  const std::string path = context.session().engine.user_files.locate(argument(0));
  const FileEncoding encoding = FileEncoding::of(argument(0), argument(1), argument(3));
  std::error_code error;
  if (std::filesystem::exists(path, error) && !std::filesystem::is_regular_file(path, error)) {
    throw Error(ErrorCode::cannot_open_file, "{} is not an ordinary file", stoa::quoted_text(argument(0)));
  }
  FileSystem& files = posix_file_system();
  const bool appends = files.exists(path) && !context.settings().engine_file_truncate_on_insert;
  if (appends && !encoding.format.appendable()) {
    throw Error(ErrorCode::not_implemented, "Rows cannot be added to a file in the format {}", encoding.format.name)
        .with_hint("Set engine_file_truncate_on_insert = 1 to replace it.");
  }
  const Plan plan = rows_to_insert(insert, argument(2), context);
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  files.make_folder(folder);
  const std::string draft = folder / fmt::format(".insert-{:x}{:x}", std::random_device()(), std::random_device()());
  const ScopeExit remove_draft([&] { std::filesystem::remove(draft, error); });
  write_rows(plan, encoding, *file_sink(draft), context);
  appends ? append_file(draft, path) : files.rename(draft, path);
}

/// The rows are the body of a POST, which a query that fails leaves cut off.
void insert_into_url(const sql::Insert& insert, const sql::TableFunction& function, StatementContext& context) {
  context.check_source("URL");
  UrlCall call = UrlCall::of(function, texts_of(function, context));
  const std::vector<std::string> addresses = without_braces(call.address);
  if (addresses.size() != 1) throw Error(ErrorCode::bad_arguments, "The address is a pattern, which can only be read");
  const HttpAddress address(addresses[0]);
  const FileEncoding encoding = FileEncoding::of(address.path(), call.format, call.compression);
  const auto add_header = [&](const std::string& name, std::string_view value) {
    const auto has_name = [&](const HttpHeader& header) { return equals_ignoring_case(header.name, name); };
    if (std::ranges::none_of(call.headers, has_name)) call.headers.push_back({name, std::string(value)});
  };
  add_header("Content-Type", encoding.format.content_type());
  if (encoding.compression != Compression::none) add_header("Content-Encoding", compression_name(encoding.compression));
  const auto upload = http_post(address, {context.settings(), call.headers}, context.resources().control);
  write_rows(rows_to_insert(insert, call.structure, context), encoding, *upload, context);
  upload->finish();
}

void insert_into_s3(const sql::Insert& insert, const sql::TableFunction& function, StatementContext& context) {
  context.check_source("S3");
  const S3Call call = S3Call::of(function, texts_of(function, context));
  const S3Bucket bucket(call.address, call.credentials, context.cluster_config().s3, context.settings(),
                        context.control());
  if (is_pattern(bucket.key()))
    throw Error(ErrorCode::database_access_denied, "The address is a pattern, which can only be read");
  const bool replaces = context.settings().flag("s3_truncate_on_insert");
  if (!replaces && bucket.find(bucket.key())) {
    throw Error(ErrorCode::bad_arguments, "The object {} of the bucket {} exists already", quoted_text(bucket.key()),
                bucket.name())
        .with_hint("Set s3_truncate_on_insert = 1 to replace it.");
  }
  const FileEncoding encoding = FileEncoding::of(bucket.key(), call.format, call.compression);
  S3Bucket::Upload upload(bucket, bucket.key(), replaces ? S3Bucket::IfExists::replace : S3Bucket::IfExists::fail);
  write_rows(rows_to_insert(insert, call.structure, context), encoding, upload, context);
  upload.finish();
}

/// As into a Distributed table that lasts for the statement.
void insert_into_remote(const sql::Insert& insert, const sql::TableFunction& function, StatementContext& context) {
  context.check_source("REMOTE");
  RemoteTable remote = remote_call(function, texts_of(function, context), context.cluster_config());
  const auto* name = std::get_if<sql::TableName>(&remote.source);
  if (name == nullptr)
    throw Error(ErrorCode::not_implemented, "Only a table can be written to through {}", function.name);
  remote.columns =
      remote.cluster->is_only_local() ? context.table(*name)->columns : describe_remote(remote, context.plan_context());
  std::erase_if(remote.columns, [](const TableColumn& column) { return !column.is_ordinary(); });
  if (!insert.columns.empty()) {
    const std::vector<TableColumn> all = std::exchange(remote.columns, {});
    for (const sql::ExprPtr& item : insert.columns) {
      const auto* listed = item->as<sql::Identifier>();
      const auto found =
          listed == nullptr ? all.end() : std::ranges::find(all, listed->full_name(), &TableColumn::name);
      if (found == all.end())
        throw Error(ErrorCode::no_such_column_in_table, "The table takes no column {}", sql::to_sql(*item));
      remote.columns.push_back(*found);
    }
  }
  Schema sent;
  for (const TableColumn& column : remote.columns) sent.push_back({column.name, column.type});
  const std::string& token = context.settings().insert_deduplication_token;
  const bool deduplicates = context.settings().insert_deduplicate && !token.empty();
  send_to_shards(remote, rows_to_insert(insert, structure_text(sent), context),
                 deduplicates ? std::optional(token) : std::nullopt, context);
}

}  // namespace

void insert_into_function(const sql::Insert& insert, const sql::TableFunction& function, StatementContext& context) {
  if (is_remote_function(function.name)) return insert_into_remote(insert, function, context);
  if (!insert.columns.empty()) throw Error(ErrorCode::not_implemented, "INSERT INTO FUNCTION takes no list of columns");
  if (equals_ignoring_case(function.name, "file")) return insert_into_file(insert, function, context);
  if (equals_ignoring_case(function.name, "s3")) return insert_into_s3(insert, function, context);
  if (equals_ignoring_case(function.name, "url")) return insert_into_url(insert, function, context);
  if (!equals_ignoring_case(function.name, "null")) {
    throw Error(ErrorCode::not_implemented, "Table function {} cannot be written to", function.name);
  }
  StringSink nothing;
  write_rows(rows_to_insert(insert, text_argument(function, 0, context), context), {Format::named("Null")}, nothing,
             context);
}

}  // namespace stoa
