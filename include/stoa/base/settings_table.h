#pragma once

// The honoured settings, as (type, name, default, description). A type is bool, uint64_t, int64_t, double, char or
// std::string. A name here is in none of the lists in src/base/settings_*.cpp.
// clang-format off
#define STOA_SETTINGS(X) \
  /* Limits */ \
  X(uint64_t, max_threads, 0, "The most threads that one statement uses; 0 is one for each core.") \
  X(uint64_t, max_memory_usage, 0, "The most bytes of memory that one statement may hold; 0 leaves it to the server's limit.") \
  X(double, max_execution_time, 0, "The most seconds that one statement may run; 0 is no limit.") \
  X(uint64_t, max_query_size, 262144, "The most bytes of SQL in one statement, not counting the data of an INSERT.") \
  X(uint64_t, max_parser_depth, 1000, "The deepest nesting of a statement.") \
  X(uint64_t, max_result_rows, 0, "A result with more rows is an error; 0 is no limit.") \
  X(uint64_t, max_rows_to_read, 0, "Reading more rows is an error; 0 is no limit.") \
  X(uint64_t, readonly, 0, "1 forbids writes and changes of settings; 2 forbids writes only.") \
  /* Queries */ \
  X(std::string, session_timezone, "", "The time zone of values that name none; empty is the server's.") \
  X(uint64_t, limit, 0, "The most rows that a SELECT returns; 0 is no limit.") \
  X(uint64_t, offset, 0, "The rows to skip at the start of a SELECT's result.") \
  X(bool, prefer_column_name_to_alias, false, "A name that is both a column and an alias means the column.") \
  X(bool, enable_positional_arguments, true, "A number in GROUP BY or ORDER BY means that column of the SELECT.") \
  X(bool, empty_result_for_aggregation_by_empty_set, false, "Aggregating no rows without keys gives no row.") \
  X(bool, cast_keep_nullable, false, "CAST of a Nullable value stays Nullable.") \
  X(bool, transform_null_in, false, "IN takes NULL as equal to NULL.") \
  X(bool, join_use_nulls, false, "An outer join fills the missing side with NULL, not with default values.") \
  X(std::string, join_default_strictness, "ALL", "What a JOIN without ALL or ANY means.") \
  X(std::string, union_default_mode, "", "What a UNION without ALL or DISTINCT means; empty is an error.") \
  X(bool, group_by_use_nulls, false, "ROLLUP, CUBE and GROUPING SETS give NULL for a key that they leave out.") \
  X(bool, aggregate_functions_null_for_empty, false, "Every aggregate of no rows is NULL.") \
  X(bool, extremes, false, "A result ends with the least and the greatest value of each column.") \
  X(bool, single_join_prefer_left_table, true, "A name that both tables of a lone join have means the left one's, not an error.") \
  X(bool, asterisk_include_alias_columns, false, "`*` includes ALIAS columns.") \
  X(bool, asterisk_include_materialized_columns, false, "`*` includes MATERIALIZED columns.") \
  X(bool, enable_unaligned_array_join, false, "ARRAY JOIN pads the shorter of several arrays with default values.") \
  X(bool, enable_named_columns_in_function_tuple, false, "tuple() names its members after its arguments.") \
  X(bool, enable_extended_results_for_datetime_functions, false, "Rounding a Date32 or DateTime64 keeps its range.") \
  X(bool, flatten_nested, true, "A new Nested column becomes one array column for each of its members.") \
  X(bool, final, false, "Every table whose engine folds rows is read as with FINAL.") \
  X(bool, do_not_merge_across_partitions_select_final, false, "FINAL folds the rows of each partition apart.") \
  X(bool, materialize_ttl_after_modify, true, "ALTER ... MODIFY TTL deletes what has expired before it returns.") \
  X(bool, force_optimize_projection, false, "A query that no projection matches is an error.") \
  X(std::string, force_optimize_projection_name, "", "A query that this projection does not match is an error.") \
  X(std::string, force_data_skipping_indices, "", "A query that cannot use each of these skip indexes is an error.") \
  X(std::string, ignore_data_skipping_indices, "", "Skip indexes that are not to be used.") \
  X(bool, force_primary_key, false, "A query whose conditions the primary key cannot serve is an error.") \
  X(bool, cast_string_to_dynamic_use_inference, false, "CAST of a String to Dynamic reads the text as a value of any type.") \
  X(bool, use_variant_as_common_type, true, "`if`, `multiIf`, `array` and `map` make a Variant of values without a common type.") \
  X(bool, type_json_skip_duplicated_paths, false, "Of a path that a JSON object has twice, the first is kept.") \
  X(bool, type_json_skip_invalid_typed_paths, false, "A value that does not fit its typed JSON path becomes the default.") \
  /* Shortcuts, which never change an answer */ \
  X(bool, use_primary_key, true, "Skip granules by the primary index.") \
  X(bool, use_skip_indexes, true, "Skip granules by the minimum and maximum of their columns.") \
  X(bool, use_partition_pruning, true, "Skip parts by their partition.") \
  X(bool, optimize_use_projections, true, "Read a projection instead of its table where that is less work.") \
  X(bool, optimize_move_to_prewhere, true, "Filter inside the scan, before decoding the other columns.") \
  X(bool, query_plan_enable_optimizations, true, "Run the optimizer's passes.") \
  /* Inserts */ \
  X(uint64_t, max_insert_block_size, 1048449, "About the rows that an insert sorts at a time, from 65536 to 1048576.") \
  X(uint64_t, max_partitions_per_insert_block, 100, "The most partitions in one block of an insert; 0 is no limit.") \
  X(bool, insert_null_as_default, true, "INSERT SELECT stores the default for a NULL in a column that is not Nullable.") \
  X(bool, optimize_on_insert, true, "An insert folds its own rows as a merge would.") \
  X(std::string, insert_deduplication_token, "", "Names an insert, in place of its rows, to tell whether it is a retry.") \
  X(bool, insert_deduplicate, true, "A table with a deduplication window drops an insert that it has taken before.") \
  X(bool, engine_file_truncate_on_insert, false, "INSERT INTO FUNCTION file() replaces the file instead of adding to it.") \
  /* HTTP */ \
  X(bool, enable_http_compression, true, "Compress a response as its request's Accept-Encoding allows.") \
  X(int64_t, http_zlib_compression_level, 3, "The level of compression of a response, from 1 to 9.") \
  X(bool, http_wait_end_of_query, false, "Send no part of a response before its statement has ended.") \
  X(uint64_t, http_response_buffer_size, 0, "The bytes of a response to hold back for a true status; 0 is 1 MiB.") \
  /* Formats */ \
  X(char, format_csv_delimiter, ',', "The character between CSV fields.") \
  X(bool, format_csv_allow_single_quotes, false, "A CSV field may be in single quotes.") \
  X(std::string, format_csv_null_representation, "\\N", "The text of NULL in CSV.") \
  X(std::string, format_tsv_null_representation, "\\N", "The text of NULL in TabSeparated.") \
  X(std::string, date_time_input_format, "best_effort", "How times are read: basic, best_effort or best_effort_us.") \
  X(std::string, date_time_output_format, "simple", "How times are written: simple, iso or unix_timestamp.") \
  X(bool, input_format_skip_unknown_fields, true, "Input fields that name no column are skipped.") \
  X(bool, input_format_with_names_use_header, true, "A header of names decides which field is which column.") \
  X(bool, input_format_null_as_default, true, "NULL in a column that is not Nullable is read as its default.") \
  X(bool, input_format_values_interpret_expressions, true, "A value in the Values format may be an expression.") \
  X(bool, input_format_defaults_for_omitted_fields, true, "An omitted field takes its column's DEFAULT expression.") \
  X(bool, input_format_csv_empty_as_default, true, "An empty CSV field is read as its column's default.") \
  X(bool, input_format_csv_detect_header, true, "A first CSV row of column names is taken as a header.") \
  X(bool, input_format_tsv_detect_header, true, "A first TabSeparated row of column names is taken as a header.") \
  X(uint64_t, input_format_csv_skip_first_lines, 0, "The lines to skip at the start of CSV.") \
  X(uint64_t, input_format_tsv_skip_first_lines, 0, "The lines to skip at the start of TabSeparated.") \
  X(bool, output_format_csv_crlf_end_of_line, false, "CSV rows end in CR LF.") \
  X(bool, output_format_binary_write_json_as_string, false, "RowBinary writes JSON as its text.") \
  X(bool, output_format_decimal_trailing_zeros, false, "Decimals are written with all the digits of their scale.") \
  X(bool, output_format_json_quote_64bit_integers, false, "64-bit integers are written as JSON strings.") \
  X(bool, output_format_json_quote_decimals, false, "Decimals are written as JSON strings.") \
  X(bool, output_format_json_quote_denormals, false, "NaN and infinities are written as JSON strings, not as null.") \
  X(bool, output_format_json_escape_forward_slashes, true, "A slash in a JSON string is escaped.") \
  X(bool, output_format_write_statistics, true, "JSON results end with the time taken and the rows read.") \
  X(uint64_t, output_format_pretty_max_rows, 1000, "The most rows that the Pretty formats show.") \
  X(bool, output_format_pretty_row_numbers, true, "The Pretty formats number their rows.")
// clang-format on
