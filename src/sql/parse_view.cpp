#include "sql/grammar.h"
#include "stoa/base/text.h"

namespace stoa::sql {
namespace {

/// As in `1 DAY 2 HOURS`.
RefreshPeriod parse_period(TokenStream& in) {
  RefreshPeriod period;
  do {
    const size_t offset = in.offset();
    const std::optional<Literal> count = accept_literal(in);
    if (!count || count->kind != Literal::Kind::integer)
      in.fail_at(offset, "expected a number of seconds, days or other units");
    std::string unit = to_upper(in.take_name("a unit of time"));
    if (unit.ends_with('S')) unit.pop_back();
    period.push_back({.count = count->text, .unit = std::move(unit)});
  } while (in.token().kind == Token::Kind::number);
  return period;
}

}  // namespace

RefreshSchedule parse_refresh(TokenStream& in) {
  RefreshSchedule schedule{.after = in.accept("AFTER")};
  if (!schedule.after) in.expect("EVERY");
  schedule.period = parse_period(in);
  if (!schedule.after && in.accept("OFFSET")) schedule.offset = parse_period(in);
  if (in.accept("RANDOMIZE FOR")) schedule.spread = parse_period(in);
  if (in.accept("DEPENDS ON")) schedule.depends_on = parse_list(in, parse_table_name);
  if (in.accept("SETTINGS")) schedule.settings = parse_settings(in);
  schedule.append = in.accept("APPEND");
  return schedule;
}

}  // namespace stoa::sql
