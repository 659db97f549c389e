#pragma once

#include <string>

#include "stoa/engine/engine.h"

namespace stoa {

/// system.events and system.metrics in Prometheus's text format, under the names that ClickHouse gives them.
[[nodiscard]] std::string prometheus_metrics(Session& session);

/// Whether every replicated table takes writes.
[[nodiscard]] bool are_replicas_well(Session& session);

}  // namespace stoa
