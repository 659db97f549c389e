#include "stoa/network/native_packets.h"

#include <charconv>

#include "stoa/base/text.h"
#include "stoa/sql/from_settings.h"
#include "stoa/sql/parser.h"

namespace stoa::native {
namespace {

constexpr uint64_t important_flag = 1;
constexpr uint64_t custom_flag = 2;
constexpr uint64_t complete_stage = 2;
constexpr uint8_t initial_query = 1;
constexpr uint8_t tcp_interface = 1;
constexpr std::string_view exception_name = "DB::Exception";
constexpr std::string_view exception_prefix = "DB::Exception: ";

/// The major number, the minor one or the patch.
uint64_t version_part(size_t index) {
  uint64_t part = 0;
  const char* at = compatible_version.data();
  for (size_t i = 0; i <= index; ++i) at = std::from_chars(at, compatible_version.end(), part).ptr + 1;
  return part;
}

void write_version(std::string_view name, uint64_t revision, ByteWriter out) {
  out.put_string(name);
  out.put_varint(version_part(0));
  out.put_varint(version_part(1));
  out.put_varint(revision);
}

void skip_varints(StreamReader& in, size_t count) {
  for (; count > 0; --count) std::ignore = in.get_varint();
}

void skip_strings(StreamReader& in, size_t count) {
  for (; count > 0; --count) std::ignore = in.get_string();
}

void write_client_info(uint64_t depth, ByteWriter out) {
  out.put(initial_query);
  for (const std::string_view first_hop : {"", "", "0.0.0.0:0"}) out.put_string(first_hop);
  out.put(int64_t{0});  // Start time.
  out.put(tcp_interface);
  out.put_string("");  // System user.
  out.put_string("");  // Host.
  write_version(own_name, own_revision, out);
  out.put_string("");  // Quota key.
  out.put_varint(depth);
  out.put_varint(version_part(2));
  out.put_bytes({"\0\0\0\0", 4});  // No trace, and no parallel replicas.
}

void read_client_info(StreamReader& in, uint64_t revision, Query& query) {
  constexpr size_t trace_and_span_bytes = 24;
  if (in.get<uint8_t>() == 0) return;
  skip_strings(in, 3);
  if (revision >= since::start_time) std::ignore = in.get<int64_t>();
  if (in.get<uint8_t>() != tcp_interface) {
    throw Error(ErrorCode::not_implemented, "A query that another server passes on is not supported");
  }
  skip_strings(in, 2);
  query.client = in.get_string();
  skip_varints(in, 3);
  skip_strings(in, 1);
  if (revision >= since::distributed_depth) query.depth = in.get_varint();
  skip_varints(in, 1);
  if (revision >= since::tracing && in.get<uint8_t>() != 0) {
    std::ignore = in.get_bytes(trace_and_span_bytes);
    skip_strings(in, 1);
    std::ignore = in.get<uint8_t>();
  }
  if (revision >= since::parallel_replicas) skip_varints(in, 3);
}

/// With --multiquery, the old clickhouse-client leaves the rows of an INSERT in its text and also sends them as blocks.
void drop_inline_data(std::string& text) try {
  const sql::Statement statement = sql::parse_statement(text, sql::any_depth());
  const auto* insert = statement.as<sql::Insert>();
  if (insert != nullptr && !insert->format.empty()) text.resize(insert->data_offset);
} catch (const Error&) {  // The engine will report it.
}

void write_entry(std::string_view name, uint64_t flags, std::string_view value, ByteWriter out) {
  out.put_string(name);
  out.put_varint(flags);
  out.put_string(value);
}

/// Calls `read_value(name)` for each entry of a list that an empty name ends.
void read_entries(StreamReader& in, const std::function<void(std::string)>& read_value) {
  for (size_t count = 0;; ++count) {
    std::string name(in.get_string());
    if (name.empty()) return;
    if (count == max_settings) {
      throw Error(ErrorCode::bad_arguments, "A query can have at most {} settings or parameters", max_settings);
    }
    read_value(std::move(name));
  }
}

/// Old clients write a value by the type of its setting: whole numbers as varints, and the rest as text.
std::string read_binary_setting(const std::string& name, StreamReader& in) {
  const std::string usual = Settings().describe(name).default_value;
  const bool is_fraction = name.ends_with("_ratio") || name.ends_with("_probability") || name.contains("_multiplier");
  if (is_fraction || usual.empty() || usual.find_first_not_of("0123456789") != std::string::npos) {
    return std::string(in.get_string());
  }
  const uint64_t number = in.get_varint();
  if (!name.ends_with("_compression_level")) return std::to_string(number);
  return std::to_string(static_cast<int64_t>((number >> 1) ^ -(number & 1)));
}

bool is_setting(std::string_view name) {
  static const std::vector<SettingDescription> all = Settings().describe_all();
  return std::ranges::binary_search(all, name, {}, [](const auto& row) -> std::string_view { return row.name; });
}

std::string parameter_value(const std::string& name, std::string_view literal) try {
  const sql::ExprPtr parsed = sql::parse_expression(literal);
  if (const auto* value = parsed->as<sql::Literal>()) return value->text;
  throw Error(ErrorCode::bad_query_parameter, "The value is not a quoted string");
} catch (const Error& error) {
  throw error.at("Parameter " + quoted_name(name));
}

}  // namespace

void ClientHello::write(ByteWriter out) const {
  out.put(ClientPacket::hello);
  write_version(own_name, revision, out);
  out.put_string(database);
  out.put_string(user);
  out.put_string(password);
}

ClientHello ClientHello::read(StreamReader& in) {
  skip_strings(in, 1);
  skip_varints(in, 2);
  return {in.get_varint(), std::string(in.get_string()), std::string(in.get_string()), std::string(in.get_string())};
}

void ServerHello::write(ByteWriter out) const {
  out.put(ServerPacket::hello);
  write_version(name, revision, out);
  out.put_string(time_zone);
  out.put_string(display_name);
  out.put_varint(version_part(2));
}

ServerHello ServerHello::read(StreamReader& in) {
  ServerHello hello{.name = std::string(in.get_string())};
  skip_varints(in, 2);
  hello.revision = in.get_varint();
  hello.time_zone = in.get_string();
  hello.display_name = in.get_string();
  skip_varints(in, 1);
  return hello;
}

void Query::write(ByteWriter out) const {
  out.put(ClientPacket::query);
  out.put_string(id);
  write_client_info(depth, out);
  for (const auto& [name, value] : settings) write_entry(name, important_flag, value, out);
  out.put_string("");
  out.put_string("");  // Cluster secret.
  out.put_varint(complete_stage);
  out.put(compressed);
  out.put_string(sql);
  for (const auto& [name, value] : parameters) write_entry(name, custom_flag, stoa::quoted_text(value), out);
  out.put_string("");
}

Query Query::read(StreamReader& in, uint64_t revision) {
  Query query{.id = std::string(in.get_string())};
  read_client_info(in, revision, query);
  read_entries(in, [&](std::string name) {
    const bool as_text = revision >= since::settings_as_text;
    const bool important = !as_text || (in.get_varint() & important_flag) != 0;
    std::string value = as_text ? std::string(in.get_string()) : read_binary_setting(name, in);
    if (important || is_setting(name)) query.settings.push_back({std::move(name), std::move(value)});
  });
  if (revision >= since::cluster_secret) skip_strings(in, 1);
  if (const uint64_t stage = in.get_varint(); stage != complete_stage) {
    throw Error(ErrorCode::not_implemented, "A query can only be run to its end, not to stage {}", stage);
  }
  query.compressed = in.get_varint() != 0;
  query.sql = in.get_string();
  if (revision < since::settings_as_text && query.client == "ClickHouse client") drop_inline_data(query.sql);
  if (revision < since::parameters) return query;
  read_entries(in, [&](const std::string& name) {
    skip_varints(in, 1);
    query.parameters[name] = parameter_value(name, in.get_string());
  });
  return query;
}

Progress Progress::of(const QueryControl& control) {
  return {control.read_rows,    control.read_bytes,    control.total_rows_to_read,
          control.written_rows, control.written_bytes, control.elapsed_ns()};
}

void Progress::write_since(const Progress& before, ByteWriter out, uint64_t revision) const {
  const auto put = [&](uint64_t Progress::* count) { out.put_varint(this->*count - before.*count); };
  out.put(ServerPacket::progress);
  put(&Progress::read_rows);
  put(&Progress::read_bytes);
  put(&Progress::total_rows_to_read);
  if (revision >= since::written_in_progress) {
    put(&Progress::written_rows);
    put(&Progress::written_bytes);
  }
  if (revision >= since::elapsed_in_progress) put(&Progress::elapsed_ns);
}

void Progress::add_to(QueryControl& control, StreamReader& in) {
  for (auto* count : {&control.read_rows, &control.read_bytes, &control.total_rows_to_read, &control.written_rows,
                      &control.written_bytes}) {
    *count += in.get_varint();
  }
  skip_varints(in, 1);
}

void ProfileInfo::write(ByteWriter out) const {
  out.put(ServerPacket::profile_info);
  out.put_varint(rows);
  out.put_varint(blocks);
  out.put_varint(bytes);
  out.put(rows_before_limit.has_value());
  out.put_varint(rows_before_limit.value_or(0));
  out.put(true);
}

ProfileInfo ProfileInfo::read(StreamReader& in) {
  ProfileInfo info{in.get_varint(), in.get_varint(), in.get_varint()};
  const bool limited = in.get<uint8_t>() != 0;
  if (const uint64_t rows = in.get_varint(); limited) info.rows_before_limit = rows;
  std::ignore = in.get<uint8_t>();
  return info;
}

void write_exception(const Error& error, ByteWriter out) {
  out.put(ServerPacket::exception);
  out.put(static_cast<int32_t>(error.code()));
  out.put_string(exception_name);
  out.put_string(std::string(exception_prefix) + error.what());
  out.put_string("");  // Stack trace.
  out.put(false);      // No cause follows.
}

Error read_exception(StreamReader& in) {
  const auto code = static_cast<ErrorCode>(in.get<int32_t>());
  skip_strings(in, 1);
  std::string_view message = in.get_string();
  if (message.starts_with(exception_prefix)) message.remove_prefix(exception_prefix.size());
  Error error(code, "{}", message);
  skip_strings(in, 1);
  std::ignore = in.get<uint8_t>();
  return error;
}

}  // namespace stoa::native
