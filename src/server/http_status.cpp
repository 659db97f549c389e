#include "server/http_status.h"

namespace stoa {

int http_status(ErrorCode code) {
  using enum ErrorCode;
  switch (code) {
    case cannot_parse_text:
    case there_is_no_column:
    case duplicate_column:
    case cannot_parse_escape_sequence:
    case cannot_parse_quoted_string:
    case cannot_parse_input_assertion_failed:
    case bad_arguments:
    case unknown_element_in_ast:
    case cannot_parse_date:
    case cannot_parse_datetime:
    case illegal_column:
    case type_mismatch:
    case syntax_error:
    case cannot_parse_number:
    case incorrect_data:
    case unknown_type_of_ast_node:
    case too_deep_ast:
    case too_big_ast:
    case unexpected_ast_structure:
    case value_is_out_of_range_of_data_type:
    case cannot_parse_uuid:
    case cannot_compile_regexp:
    case cannot_parse_domain_value_from_string:
    case cannot_parse_ipv4:
    case cannot_parse_ipv6:
      return 400;
    case required_password:
      return 401;
    case unknown_user:
    case wrong_password:
    case access_denied:
    case set_non_granted_role:
    case authentication_failed:
      return 403;
    case unknown_function:
    case unknown_identifier:
    case unknown_type:
    case unknown_storage:
    case unknown_table:
    case unknown_aggregate_function:
    case unknown_format:
    case unknown_type_of_query:
    case unknown_database:
    case unknown_setting:
    case unknown_direction_of_sorting:
    case unknown_database_engine:
    case unknown_role:
      return 404;
    case timeout_exceeded:
      return 408;
    case http_length_required:
      return 411;
    case query_is_too_large:
      return 413;
    case not_implemented:
      return 501;
    case cannot_open_file:
    case socket_timeout:
    case cannot_schedule_task:
      return 503;
    default:
      return 500;
  }
}

}  // namespace stoa
