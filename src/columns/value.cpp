#include "stoa/columns/value.h"

#include <cmath>

#include "stoa/columns/packed.h"

namespace stoa {
namespace {

template <typename T>
int order(const T& a, const T& b) {
  return static_cast<int>(b < a) - static_cast<int>(a < b);
}

int order(const std::string& a, const std::string& b) { return a.compare(b); }

int order(double a, double b) {
  return std::isnan(a) || std::isnan(b) ? order(std::isnan(a), std::isnan(b)) : order<double>(a, b);
}

int order(const Value::List& a, const Value::List& b) {
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (const int result = a[i].compare(b[i]); result != 0) return result;
  }
  return order(a.size(), b.size());
}

}  // namespace

Value::Value(const Value& other) {
  std::visit([this](const auto& data) { data_ = auto(data); }, other.data_);
}

Value Value::default_of(const Type& type) {
  if (type.nullable()) return {};
  if (type.is_enum()) return type.enum_entries().front().value;
  if (is_packed(type)) return packed_default(type);
  if (type.is_bytes()) return std::string(type.fixed_size(), '\0');
  if (is_number(type.physical())) return visit_number(type.physical(), []<typename T>() { return Value(T{}); });
  List members;
  if (type.id() == TypeId::tuple) {
    for (const Type& member : type.children()) members.push_back(default_of(member));
  }
  return members;
}

int Value::compare(const Value& other) const {
  if (data_.index() != other.data_.index()) return order(data_.index(), other.data_.index());
  return std::visit([&]<typename T>(const T& mine) { return order(mine, std::get<T>(other.data_)); }, data_);
}

}  // namespace stoa
