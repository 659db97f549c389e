#pragma once

#include "stoa/planner/plan.h"

namespace stoa {

/// The names in a setting such as force_data_skipping_indices.
[[nodiscard]] std::vector<std::string> listed_names(std::string_view list);

/// Throws if a scan of the optimized `plan` cannot use what force_primary_key and its like ask for.
void check_forced_indexes(Plan& plan, const Settings& settings);

}  // namespace stoa
