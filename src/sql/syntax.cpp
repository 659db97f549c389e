#include "sql/syntax.h"

namespace stoa::sql {

bool is_reserved(const Token& token) {
  return token.kind == Token::Kind::word &&
         token.is_any({"ALL",   "AND",    "ANTI",     "ANY",       "ARRAY",   "AS",     "ASOF",   "BETWEEN",
                       "CROSS", "EXCEPT", "FETCH",    "FINAL",     "FORMAT",  "FROM",   "FULL",   "GLOBAL",
                       "GROUP", "HAVING", "ILIKE",    "IN",        "INNER",   "INTO",   "IS",     "JOIN",
                       "LEFT",  "LIKE",   "LIMIT",    "NATURAL",   "NOT",     "OFFSET", "ON",     "ONLY",
                       "OR",    "ORDER",  "PASTE",    "PREWHERE",  "QUALIFY", "RIGHT",  "SAMPLE", "SELECT",
                       "SEMI",  "UNION",  "SETTINGS", "INTERSECT", "USING",   "WHERE",  "WINDOW", "WITH"});
}

}  // namespace stoa::sql
