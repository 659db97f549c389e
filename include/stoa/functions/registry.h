#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace stoa {

class Call;
struct Binding;

/// Checks the arguments of a call and says how to compute it.
using Binder = std::function<Binding(Call&)>;

/// An expression, and its value as TabSeparated shows it.
struct FunctionExample {
  std::string sql;
  std::string result;
};

enum class NullHandling : uint8_t {
  propagate,  ///< A NULL argument gives NULL, and the kernel never learns of it.
  by_kernel,  ///< The binder sees Nullable types and the kernel sees NULL marks.
};

/// A scalar function.
struct FunctionDefinition {
  std::string name;

  /// Other names, which match in any case.
  std::vector<std::string> aliases;

  /// Whether `name` matches in any case, as the names of standard SQL do.
  bool any_case = false;
  std::string doc;
  FunctionExample example;
  NullHandling nulls = NullHandling::propagate;
  Binder kernel;
};

/// The scalar functions by name. Thread-safe once it is filled.
class FunctionRegistry {
 public:
  /// All that Stoa has.
  [[nodiscard]] static const FunctionRegistry& instance();

  void add(FunctionDefinition definition);

  /// Null if there is none.
  [[nodiscard]] const FunctionDefinition* find(std::string_view name) const;

  /// Throws unknown_function, with the nearest name, if there is none.
  [[nodiscard]] const FunctionDefinition& get(std::string_view name) const;

  [[nodiscard]] std::span<const FunctionDefinition> all() const { return definitions_; }

 private:
  std::vector<FunctionDefinition> definitions_;
  std::unordered_map<std::string, size_t> by_name_;
  std::unordered_map<std::string, size_t> by_lower_name_;
};

}  // namespace stoa
