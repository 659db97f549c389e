#include "stoa/catalog/table_settings.h"

#include <algorithm>
#include <array>
#include <limits>
#include <sstream>

#include "stoa/base/error.h"
#include "stoa/base/parse_number.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

constexpr uint64_t max_granule_rows = 1 << 30;

constexpr TableSettings replicated_defaults{.deduplication_window = 10'000, .deduplication_seconds = 3600};

struct FixedSetting {
  std::string_view name;
  std::string_view value;
};

/// Supported at these values only.
constexpr std::array<FixedSetting, 8> fixed_settings{{
    {"disk", "default"},
    {"max_concurrent_queries", "0"},
    {"max_partitions_to_read", "-1"},
    {"min_free_disk_bytes_to_perform_insert", "0"},
    {"min_free_disk_ratio_to_perform_insert", "0"},

    {"storage_policy", "default"},
    {"table_disk", "0"},
    {"table_readonly", "0"},
}};

constexpr std::string_view inert_names = R"list(
adaptive_write_buffer_initial_size add_implicit_sign_column_constraint_for_collapsing_engine
add_minmax_index_for_block_number_column add_minmax_index_for_block_offset_column add_minmax_index_for_numeric_columns
add_minmax_index_for_string_columns add_minmax_index_for_temporal_columns
allow_coalescing_columns_in_partition_or_order_key allow_commit_order_projection allow_dimensions_outside_sorting_key
allow_experimental_replacing_merge_with_cleanup allow_experimental_reverse_key
allow_experimental_text_index_phrase_search allow_minmax_index_for_json allow_part_offset_column_in_projections
allow_reduce_blocking_parts_task allow_remote_fs_zero_copy_replication allow_summing_columns_in_partition_or_order_key
allow_suspicious_indices allow_suspicious_primary_key allow_tuple_element_aggregation
allow_vertical_merges_from_compact_to_wide_parts

alter_column_secondary_index_mode always_fetch_merged_part always_use_copy_instead_of_hardlinks apply_patches_on_merge
assign_part_uuids async_block_ids_cache_update_wait_ms async_insert auto_statistics_types
background_task_preferred_step_execution_time_ms cache_populated_by_fetch cache_populated_by_fetch_filename_regexp
check_delay_period check_sample_column_is_correct clean_deleted_rows cleanup_delay_period
cleanup_delay_period_random_add cleanup_thread_preferred_points_per_iteration cleanup_threads
clone_replica_zookeeper_create_get_part_batch_size columns_and_secondary_indices_sizes_lazy_calculation
columns_to_prewarm_mark_cache compact_parts_max_bytes_to_buffer compact_parts_max_granules_to_buffer
compact_parts_merge_max_bytes_to_prefetch_part compatibility_allow_sampling_expression_not_in_primary_key compress_marks
compress_per_column_in_compact_parts compress_primary_key compute_exact_num_defaults_for_sparse_columns
concurrent_part_removal_threshold concurrent_part_removal_threshold_for_remote_disk dead_blobs_to_delay_insert
dead_blobs_to_throw_insert deduplicate_merge_projection_mode deduplication_hashes_cache_update_wait_ms
default_compression_codec detach_not_byte_identical_parts detach_old_local_parts_when_cloning_replica
disable_detach_partition_for_zero_copy_replication disable_fetch_partition_for_zero_copy_replication
disable_freeze_partition_for_zero_copy_replication distributed_index_analysis_min_indexes_bytes_to_activate
distributed_index_analysis_min_parts_to_activate dynamic_serialization_version enable_block_number_column
enable_block_offset_column enable_index_granularity_compression enable_max_bytes_limit_for_min_age_to_force_merge
enable_mixed_granularity_parts enable_replacing_merge_with_cleanup_for_min_age_to_force_merge
enable_the_endpoint_id_with_zookeeper_name_prefix enable_vertical_merge_algorithm
enforce_index_structure_match_on_partition_manipulation escape_index_filenames escape_variant_subcolumn_filenames
exclude_deleted_rows_for_part_size_in_merge exclude_materialize_skip_indexes_on_merge
execute_merges_on_single_replica_time_threshold fault_probability_after_part_commit fault_probability_before_part_commit
finished_mutations_to_keep force_read_through_cache_for_merges fsync_after_insert fsync_part_directory
in_memory_parts_enable_wal in_memory_parts_insert_sync inactive_parts_to_delay_insert inactive_parts_to_throw_insert
index_granularity_bytes initialization_retry_period kill_delay_period kill_delay_period_random_add kill_threads
lightweight_mutation_projection_mode load_existing_rows_count_for_old_parts
lock_acquire_timeout_for_background_operations map_buckets_coefficient map_buckets_min_avg_size map_buckets_strategy
map_serialization_version map_serialization_version_for_zero_level_parts marks_compress_block_size
marks_compression_codec materialize_projections_on_insert materialize_projections_on_merge
materialize_skip_indexes_on_merge materialize_statistics_on_merge materialize_ttl_recalculate_only
max_avg_part_size_for_too_many_parts max_buckets_in_map max_bytes_to_merge_at_max_space_in_pool
max_bytes_to_merge_at_min_space_in_pool max_cleanup_delay_period max_compress_block_size max_delay_to_insert
max_delay_to_mutate_ms max_digestion_size_per_segment max_file_name_length max_files_to_modify_in_alter_columns
max_files_to_remove_in_alter_columns max_merge_delayed_streams_for_parallel_write max_merge_selecting_sleep_ms
max_number_of_merges_with_ttl_in_pool max_number_of_mutations_for_replica max_part_loading_threads
max_part_removal_threads max_parts_in_total max_parts_to_merge_at_once max_postpone_time_for_failed_mutations_ms
max_postpone_time_for_failed_replicated_fetches_ms max_postpone_time_for_failed_replicated_merges_ms
max_postpone_time_for_failed_replicated_tasks_ms max_projections max_replicated_fetches_network_bandwidth
max_replicated_logs_to_keep max_replicated_merges_in_queue max_replicated_merges_with_ttl_in_queue
max_replicated_mutations_in_queue max_replicated_sends_network_bandwidth max_suspicious_broken_parts
max_suspicious_broken_parts_bytes max_uncompressed_bytes_in_patches merge_max_block_size merge_max_block_size_bytes
merge_max_bytes_to_prewarm_cache merge_max_dynamic_subcolumns_in_compact_part merge_max_dynamic_subcolumns_in_wide_part
merge_selecting_sleep_ms merge_selecting_sleep_slowdown_factor merge_selector_algorithm merge_selector_base
merge_selector_blurry_base_scale_factor merge_selector_enable_heuristic_to_lower_max_parts_to_merge_at_once
merge_selector_enable_heuristic_to_remove_small_parts_at_right
merge_selector_heuristic_to_lower_max_parts_to_merge_at_once_exponent merge_selector_window_size
merge_total_max_bytes_to_prewarm_cache merge_tree_clear_old_broken_detached_parts_ttl_timeout_seconds
merge_tree_clear_old_parts_interval_seconds merge_tree_clear_old_temporary_directories_interval_seconds
merge_tree_enable_clear_old_broken_detached merge_with_recompression_ttl_timeout merge_with_ttl_timeout merge_workload
min_absolute_delay_to_close min_age_to_force_merge_on_partition_only min_age_to_force_merge_seconds
min_bytes_for_compact_part min_bytes_for_full_part_storage min_bytes_for_wide_part min_bytes_to_prewarm_caches
min_bytes_to_rebalance_partition_over_jbod min_columns_to_activate_adaptive_write_buffer min_compress_block_size
min_compressed_bytes_to_fsync_after_fetch min_compressed_bytes_to_fsync_after_merge min_delay_to_insert_ms
min_delay_to_mutate_ms min_index_granularity_bytes min_level_for_full_part_storage min_level_for_wide_part
min_marks_to_honor_max_concurrent_queries min_merge_bytes_to_use_direct_io min_parts_to_merge_at_once
min_relative_delay_to_close min_relative_delay_to_measure min_relative_delay_to_yield_leadership
min_replicated_logs_to_keep min_rows_for_compact_part min_rows_for_full_part_storage min_rows_for_wide_part
min_rows_to_fsync_after_merge mutation_workload non_replicated_deduplication_window notify_newest_block_number
nullable_serialization_version
number_of_free_entries_in_pool_to_execute_mutation number_of_free_entries_in_pool_to_execute_optimize_entire_partition
number_of_free_entries_in_pool_to_lower_max_size_of_merge number_of_mutations_to_delay number_of_mutations_to_throw
number_of_partitions_to_consider_for_merge object_serialization_version object_shared_data_buckets_for_compact_part
object_shared_data_buckets_for_wide_part object_shared_data_serialization_version
object_shared_data_serialization_version_for_zero_level_parts old_parts_lifetime optimize_row_order
packed_skip_index_max_bytes part_minmax_index_columns part_moves_between_shards_delay_seconds
part_moves_between_shards_enable parts_to_delay_insert parts_to_throw_insert prefer_fetch_merged_part_size_threshold
prefer_fetch_merged_part_time_threshold prewarm_mark_cache prewarm_primary_key_cache primary_key_compress_block_size
primary_key_compression_codec primary_key_lazy_load primary_key_ratio_of_unique_prefix_values_to_skip_suffix_columns
propagate_types_serialization_versions_to_nested_types ratio_of_defaults_for_sparse_serialization
reduce_blocking_parts_sleep_ms refresh_parts_interval refresh_statistics_interval
remote_fs_execute_merges_on_single_replica_time_threshold remote_fs_zero_copy_path_compatible_mode
remote_fs_zero_copy_zookeeper_path remove_empty_parts remove_rolled_back_parts_immediately remove_unused_patch_parts
replace_long_file_name_to_hash replicated_can_become_leader replicated_deduplication_window
replicated_deduplication_window_for_async_inserts replicated_deduplication_window_seconds
replicated_deduplication_window_seconds_for_async_inserts replicated_fetches_http_connection_timeout
replicated_fetches_http_receive_timeout replicated_fetches_http_send_timeout replicated_fetches_min_part_level
replicated_fetches_min_part_level_timeout_seconds replicated_max_mutations_in_one_entry replicated_max_parallel_fetches
replicated_max_parallel_fetches_for_host replicated_max_parallel_fetches_for_table replicated_max_parallel_sends
replicated_max_parallel_sends_for_table replicated_max_ratio_of_wrong_parts search_orphaned_parts_disks
serialization_info_version share_nested_offsets simultaneous_parts_removal_limit
sleep_before_commit_local_part_in_replicated_table_ms sleep_before_loading_outdated_parts_ms
string_serialization_version temporary_directories_lifetime text_index_dictionary_block_frontcoding_compression
text_index_dictionary_block_size text_index_posting_list_block_size text_index_posting_list_codec
try_fetch_recompressed_part_timeout use_adaptive_write_buffer_for_dynamic_subcolumns
use_async_block_ids_cache use_compact_variant_discriminators_serialization use_const_adaptive_granularity
use_metadata_cache use_minimalistic_checksums_in_zookeeper use_minimalistic_part_header_in_zookeeper
use_primary_key_cache vertical_merge_algorithm_min_bytes_to_activate vertical_merge_algorithm_min_columns_to_activate
vertical_merge_algorithm_min_rows_to_activate vertical_merge_optimize_lightweight_delete
vertical_merge_optimize_ttl_delete vertical_merge_remote_filesystem_prefetch
wait_for_unique_parts_send_before_shutdown_ms write_ahead_log_bytes_to_fsync write_ahead_log_interval_ms_to_fsync
write_ahead_log_max_bytes write_final_mark write_marks_for_substreams_in_compact_parts
zero_copy_concurrent_part_removal_max_postpone_ratio zero_copy_concurrent_part_removal_max_split_times
zero_copy_merge_mutation_min_parts_size_sleep_before_lock
zero_copy_merge_mutation_min_parts_size_sleep_no_scale_before_lock zookeeper_session_expiration_check_period)list";

const std::vector<std::string>& inert_settings() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> words;
    std::istringstream in{std::string(inert_names)};
    for (std::string word; in >> word;) words.push_back(word);
    return words;
  }();
  return names;
}

uint64_t number_in(std::string_view name, const std::string& text, uint64_t min, uint64_t max) {
  const auto number = parse_number<uint64_t>(text);
  if (number && *number >= min && *number <= max) return *number;
  throw Error(ErrorCode::bad_arguments, "Table setting {} is from {} to {}, not {}", name, min, max,
              stoa::quoted_text(text));
}

void check_other(const std::string& name, const std::string& text) {
  if (const auto* fixed = std::ranges::find(fixed_settings, name, &FixedSetting::name); fixed != fixed_settings.end()) {
    if (text == fixed->value) return;
    throw Error(ErrorCode::not_implemented, "Table setting {} = {} is not supported: it can only be {}", name,
                stoa::quoted_text(text), stoa::quoted_text(fixed->value));
  }
  if (name.starts_with("shared_merge_tree_") || std::ranges::binary_search(inert_settings(), name)) return;
  std::vector<std::string> names = inert_settings();
  names.insert(names.end(), {"index_granularity", "ttl_only_drop_parts", "allow_nullable_key",
                             "allow_floating_point_partition_key"});
  throw Error(ErrorCode::unknown_setting, "Unknown setting {} for a MergeTree table", stoa::quoted_text(name))
      .with_hint(suggestion(name, names));
}

}  // namespace

TableSettings TableSettings::read(const sql::SettingList& list, bool is_replicated) {
  TableSettings settings = is_replicated ? replicated_defaults : TableSettings();
  for (const auto& [name, value, offset] : list) {
    if (!value) continue;
    std::string text = value->text;
    if (value->kind == sql::Literal::Kind::boolean) text = text == "true" ? "1" : "0";
    if (name == "index_granularity") {
      settings.index_granularity = number_in(name, text, 1, max_granule_rows);
    } else if (name == "ttl_only_drop_parts") {
      settings.ttl_only_drop_parts = number_in(name, text, 0, 1) != 0;
    } else if (name == (is_replicated ? "replicated_deduplication_window" : "non_replicated_deduplication_window")) {
      settings.deduplication_window = number_in(name, text, 0, std::numeric_limits<uint64_t>::max());
    } else if (is_replicated && name == "replicated_deduplication_window_seconds") {
      settings.deduplication_seconds = number_in(name, text, 0, std::numeric_limits<uint32_t>::max());
    } else if (name == "allow_nullable_key") {
      settings.allow_nullable_key = number_in(name, text, 0, 1) != 0;
    } else if (name == "allow_floating_point_partition_key") {
      settings.allow_floating_point_partition_key = number_in(name, text, 0, 1) != 0;
    } else {
      check_other(name, text);
    }
  }
  return settings;
}

}  // namespace stoa
