#pragma once

#include "stoa/functions/registry.h"

namespace stoa {

// One for each file in scalar/.
void register_aggregate_states(FunctionRegistry& registry);
void register_dynamic_values(FunctionRegistry& registry);
void register_json_objects(FunctionRegistry& registry);
void register_arithmetic(FunctionRegistry& registry);
void register_array_access(FunctionRegistry& registry);
void register_array_reduction(FunctionRegistry& registry);
void register_array_sets(FunctionRegistry& registry);
void register_array_shapes(FunctionRegistry& registry);
void register_bitmaps(FunctionRegistry& registry);
void register_formatted_rows(FunctionRegistry& registry);
void register_bits(FunctionRegistry& registry);
void register_comparisons(FunctionRegistry& registry);
void register_conditionals(FunctionRegistry& registry);
void register_conversions(FunctionRegistry& registry);
void register_date_arithmetic(FunctionRegistry& registry);
void register_date_parts(FunctionRegistry& registry);
void register_date_rounding(FunctionRegistry& registry);
void register_date_text(FunctionRegistry& registry);
void register_dictionaries(FunctionRegistry& registry);
void register_division(FunctionRegistry& registry);
void register_hashes(FunctionRegistry& registry);
void register_higher_order(FunctionRegistry& registry);
void register_json_extraction(FunctionRegistry& registry);
void register_logic(FunctionRegistry& registry);
void register_integers(FunctionRegistry& registry);
void register_maps(FunctionRegistry& registry);
void register_memberwise(FunctionRegistry& registry);
void register_time_patterns(FunctionRegistry& registry);
void register_string_distances(FunctionRegistry& registry);
void register_date_numbers(FunctionRegistry& registry);
void register_ranking(FunctionRegistry& registry);
void register_geography(FunctionRegistry& registry);
void register_math(FunctionRegistry& registry);
void register_membership(FunctionRegistry& registry);
void register_multi_search(FunctionRegistry& registry);
void register_notations(FunctionRegistry& registry);
void register_nulls(FunctionRegistry& registry);
void register_patterns(FunctionRegistry& registry);
void register_random(FunctionRegistry& registry);
void register_reinterpretations(FunctionRegistry& registry);
void register_rounding(FunctionRegistry& registry);
void register_simple_json(FunctionRegistry& registry);
void register_string_building(FunctionRegistry& registry);
void register_substrings(FunctionRegistry& registry);
void register_tuples(FunctionRegistry& registry);
void register_urls(FunctionRegistry& registry);
void register_utilities(FunctionRegistry& registry);
void register_array_windows(FunctionRegistry& registry);
void register_bit_strings(FunctionRegistry& registry);
void register_date_changes(FunctionRegistry& registry);
void register_digests(FunctionRegistry& registry);
void register_encodings(FunctionRegistry& registry);
void register_string_edits(FunctionRegistry& registry);
void register_tokens(FunctionRegistry& registry);
void register_best_effort(FunctionRegistry& registry);
void register_ciphers(FunctionRegistry& registry);
void register_shapes(FunctionRegistry& registry);

inline void register_scalar_functions(FunctionRegistry& registry) {
  register_aggregate_states(registry);
  register_dynamic_values(registry);
  register_json_objects(registry);
  register_arithmetic(registry);
  register_array_access(registry);
  register_array_reduction(registry);
  register_array_sets(registry);
  register_array_shapes(registry);
  register_bitmaps(registry);
  register_formatted_rows(registry);
  register_bits(registry);
  register_comparisons(registry);
  register_conditionals(registry);
  register_conversions(registry);
  register_date_arithmetic(registry);
  register_date_parts(registry);
  register_date_rounding(registry);
  register_date_text(registry);
  register_dictionaries(registry);
  register_division(registry);
  register_hashes(registry);
  register_higher_order(registry);
  register_json_extraction(registry);
  register_logic(registry);
  register_integers(registry);
  register_maps(registry);
  register_memberwise(registry);
  register_time_patterns(registry);
  register_string_distances(registry);
  register_date_numbers(registry);
  register_ranking(registry);
  register_geography(registry);
  register_math(registry);
  register_membership(registry);
  register_multi_search(registry);
  register_notations(registry);
  register_nulls(registry);
  register_patterns(registry);
  register_random(registry);
  register_reinterpretations(registry);
  register_rounding(registry);
  register_simple_json(registry);
  register_string_building(registry);
  register_substrings(registry);
  register_tuples(registry);
  register_urls(registry);
  register_utilities(registry);
  register_array_windows(registry);
  register_bit_strings(registry);
  register_date_changes(registry);
  register_digests(registry);
  register_encodings(registry);
  register_string_edits(registry);
  register_tokens(registry);
  register_best_effort(registry);
  register_ciphers(registry);
  register_shapes(registry);
}

}  // namespace stoa
