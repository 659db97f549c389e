#include "server/metrics.h"

namespace stoa {

std::string prometheus_metrics(Session& session) {
  constexpr std::string_view sql = R"sql(
    SELECT format('# HELP {0} {1}\n# TYPE {0} {2}\n{0} {3}', metric, description, kind, number) FROM (
      SELECT 'ClickHouseProfileEvents_' || name AS metric, description, 'counter' AS kind, toString(value) AS number
      FROM system.events
      UNION ALL SELECT 'ClickHouseMetrics_' || name, description, 'gauge', toString(value) FROM system.metrics)
    ORDER BY metric FORMAT TabSeparatedRaw)sql";
  TextResult result;
  session.execute({.sql = sql}, result, std::make_shared<QueryControl>());
  return std::move(result.text);
}

bool are_replicas_well(Session& session) {
  TextResult result;
  session.execute({.sql = "SELECT value FROM system.metrics WHERE name = 'ReadonlyReplica'"}, result,
                  std::make_shared<QueryControl>());
  return result.text == "0\n";
}

}  // namespace stoa
