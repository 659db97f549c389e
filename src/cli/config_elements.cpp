#include "cli/config_elements.h"

#include <fnmatch.h>

#include <array>

#include "stoa/base/file_system.h"
#include "stoa/base/settings.h"

namespace stoa {
namespace {

constexpr std::string_view honoured = R"(
backups max_concurrent_queries max_server_memory_usage max_server_memory_usage_to_ram_ratio
allow_host allow_origin http_options_response http_port https_port include_from listen_host listen_try logger
max_connections mysql_port mysql_require_secure_transport openSSL path prometheus query_log tcp_port tcp_port_secure
default_replica_name default_replica_path distributed_ddl interserver_* kafka macros remote_servers s3 zookeeper
timezone umask user_directories user_files_path users_config profiles quotas roles users)";

/// These tune ClickHouse's internals, or a feature whose use is an error of its own. A star matches any text.
constexpr std::string_view inert = R"(
*_bandwidth_for_server *_cache_* *_connections_*_limit *_connections_rcvbuf *_connections_sndbuf *_log *_metrics_*
*_pool_* *_to_warn *_workload *profiler_* *threadpool_* *_to_drop_connection
abort_on_logical_error access_control_improvements access_control_path allow_experimental_* allow_feature_tier
allow_use_jemalloc_memory allowed_disks_for_table_engines async_insert_queue_flush_on_shutdown async_load_* background_*
bcrypt_workfactor builtin_dictionaries_reload_interval cache_size_to_ram_max_ratio cannot_allocate_thread_*
cgroup* compression concurrent_threads_* config_reload_interval_ms core_dump cpu_slot_* custom_cached_disks_base_directory
custom_settings_prefixes dashboards database_atomic_* database_catalog_* database_replicated_*
dictionaries_lazy_load dictionaries_lib_path dictionary_background_reconnect_interval disk_transaction_* distributed
distributed_* dns_* disable_internal_dns_cache dynamic_user_defined_* enable_azure_sdk_logging enable_http_stacktrace
enable_verbose_replicas_status enable_webterminal enforce_keeper_component_tracking filesystem_caches_path
format_schema_path google_protos_path graphite_rollup* grpc handshake_timeout_milliseconds hdfs
ignore_empty_sql_security_in_create_view_query insert_deduplication_version jemalloc_*
keep_alive_timeout keeper_multiread_batch_size license_* listen_backlog listen_reuse_port max_authentication_methods_per_user
max_entries_for_hash_table_stats max_held_snapshots max_http_index_page_size max_keep_alive_requests max_open_files
max_remote_read_connections max_zookeeper_pooled_connections *untracked_memory*
memory_worker_* merges_mutations_memory_* message_queue_disable_insertion min_allocation_size_to_throw_on_memory_limit
mlock_executable* named_collections_storage oom_* os_* page_cache_* parts_kill* postgresql_require_secure_transport
prepare_system_log_tables_on_startup process_query_plan_packet query_cache remap_executable replicated_fetches_*
replicated_merge_tree rocksdb s3_* s3queue_* send_crash_reports series_keeper_path show_addresses_in_stack_traces
show_license_expiration_warnings shutdown_wait_* skip_binary_checksum_checks skip_check_for_incorrect_settings
snapshot_cleaner_* ssh_server startup_mv_delay_ms storage_metadata_* storage_shared_* tcp_close_connection_after_*
temporary_data_in_* thread_pool_queue_size tmp_path top_level_domains_path total_memory_* url_scheme_mappers
use_shared_merge_tree_log_pipeline user_profile_events_per_cpu user_scripts_path users_to_ignore_early_memory_limit_check
validate_tcp_client_information wait_dictionaries_load_at_startup webassembly_udf_engine webterminal_allowed_origins
async_insert_threads backup_threads restore_threads buffer_profile system_profile
allow_impersonate_user display_secrets_in_show_and_select)";

/// Supported only when empty.
constexpr std::string_view unsupported = R"(
acme auxiliary_zookeepers encryption_codecs graphite http_authentication_servers http_handlers
http_server_default_response jdbc_bridge keeper_hosts keeper_server ldap_servers named_collections odbc_bridge
password_complexity path_to_regions_hierarchy_file path_to_regions_names_files proto_caps protocols proxy
query_masking_rules startup_scripts storage_configuration tcp_with_proxy_port tmp_policy top_level_domains_lists
user_defined_zookeeper_path workload_zookeeper_path)";

/// Being there at all, they restrict something.
constexpr std::string_view unsupported_even_empty = "http_forbid_headers kerberos remote_url_allow_hosts";

/// Supported at one value only.
constexpr std::string_view fixed = R"(
access_control_improvements.table_engines_require_grant=false
access_control_improvements.users_without_row_policies_can_read_rows=true
aggregate_function_group_array_action_when_limit_is_reached=throw aggregate_function_group_array_max_element_size=16777215
allow_implicit_no_password=true allow_no_password=true allow_plaintext_password=true auth_use_forwarded_address=false
default_database=default default_password_type=sha256_password default_profile=default default_session_timeout=60
disable_insertion_and_mutation=false max_partition_size_to_drop=0 max_session_timeout=3600 max_table_size_to_drop=0)";

struct Warned {
  std::string_view names;
  std::string_view reason;
};

/// Unless they are empty or 0.
constexpr std::array warned{
    Warned{"arrowflight_port grpc_port postgresql_port tcp_ssh_port", "is not opened: Stoa lacks that protocol"},
    Warned{"merge_tree", "has no effect: a table takes its settings from its own SETTINGS clause"},
    Warned{"*_num_to_throw display_name max_concurrent_insert_queries "
           "max_concurrent_select_queries max_materialized_views_count_for_table max_temporary_data_on_disk_size "
           "max_waiting_queries",
           "has no effect"},
};

/// They name files of definitions, which the stock configuration does without having any.
constexpr std::string_view file_patterns =
    "dictionaries_config models_config user_defined_executable_function_drivers_config "
    "user_defined_executable_functions_config";

bool matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

bool lists(std::string_view patterns, const std::string& name) {
  return std::ranges::any_of(words_of(patterns), [&](const std::string& pattern) { return matches(pattern, name); });
}

/// Returns the names that it has checked.
std::string check_fixed(const Element& root) {
  std::string names;
  for (const std::string& entry : words_of(fixed)) {
    const std::string path = entry.substr(0, entry.find('='));
    const std::string only = entry.substr(path.size() + 1);
    names += path + ' ';
    const Element* element = root.find(path);
    if (element == nullptr) continue;
    if (only == "true" || only == "false" ? element->flag() != (only == "true") : element->value() != only) {
      throw element->unsupported(fmt::format("is supported only as {}", only));
    }
  }
  return names;
}

void check_matches_no_file(const Element& element, const std::filesystem::path& base) {
  const std::filesystem::path pattern = base / element.value();
  if (!posix_file_system().exists(pattern.parent_path())) return;
  for (const std::string& name : posix_file_system().list(pattern.parent_path())) {
    if (matches(pattern.filename(), name)) {
      throw element.unsupported(fmt::format("matches {}, but definitions in files are not supported", name));
    }
  }
}

Error unknown(const Element& element, std::string_view fixed_names) {
  if (std::ranges::contains(Settings().describe_all(), element.name, &SettingDescription::name)) {
    return element.unknown({}).with_hint("It is a setting, which belongs in a profile of users.xml.");
  }
  return element.unknown(fmt::format("{} {} {} {}", honoured, inert, unsupported, fixed_names));
}

}  // namespace

std::vector<std::string> check_elements(const Element& root, const std::filesystem::path& folder) {
  const std::string fixed_names = check_fixed(root);
  std::vector<std::string> warnings;
  for (const Element& element : root.children) {
    const auto listed = [&](std::string_view names) { return lists(names, element.name); };
    if (const auto* kind = std::ranges::find_if(warned, listed, &Warned::names); kind != warned.end()) {
      if (!element.children.empty() || (!element.empty() && element.value() != "0")) {
        warnings.push_back(element.describe(kind->reason));
      }
    } else if (listed(unsupported) || listed(unsupported_even_empty)) {
      if (!element.empty() || listed(unsupported_even_empty)) throw element.unsupported();
    } else if (listed(file_patterns)) {
      check_matches_no_file(element, folder);
    } else if (!listed(honoured) && !listed(inert) && !listed(fixed_names)) {
      throw unknown(element, fixed_names);
    }
  }
  return warnings;
}

}  // namespace stoa
